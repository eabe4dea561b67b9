# One image for the Spark master, its worker, Jupyter and the demo, so all have the same Python and Spark.
FROM python:3.15.1-slim-trixie

# The owner of the files that the stack writes to the host's data folder.
ARG SEAMLINE_UID=1000

# Spark's scripts call ps.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl openjdk-25-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --non-unique --uid "$SEAMLINE_UID" seamline

WORKDIR /home/seamline/project
COPY --chown=seamline . .
RUN pip install --no-cache-dir -c constraints.txt '.[notebooks]' 'jupyterlab>=4.4,<5' && chown seamline .

USER seamline
ENV PYSPARK_PYTHON=/usr/local/bin/python

# Each job compiles its kernels on first use, so they run once here and not in every new container.
RUN seamline ranges exclusive examples/ranges > /dev/null \
    && seamline ranges union examples/ranges --format cidr > /dev/null \
    && seamline ranges lookup 192.0.2.1 --networks examples/networks.csv > /dev/null \
    && seamline merge examples/logs > /dev/null \
    && seamline traffic examples/access.log --networks examples/networks.csv > /dev/null

CMD ["seamline", "--help"]
