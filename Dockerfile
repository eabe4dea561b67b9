# One image for the Spark master, its worker, Jupyter and the demo, so all have the same Python and Spark.
FROM python:3.12.11-slim-bookworm

# Spark's scripts call ps.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home seamline

WORKDIR /home/seamline/project
COPY --chown=seamline . .
RUN pip install --no-cache-dir -c constraints.txt '.[notebooks]' 'jupyterlab>=4.4,<5' && chown seamline .

USER seamline
ENV PYSPARK_PYTHON=/usr/local/bin/python
CMD ["seamline", "--help"]
