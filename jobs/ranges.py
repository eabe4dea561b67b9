"""`seamline ranges` for spark-submit: the same arguments, always on Spark.

    spark-submit --master yarn jobs/ranges.py exclusive s3://bucket/lists/ --to s3://bucket/exclusive/

The stages, under lib/seamline/pipelines/ranges/, which run.py calls in this order:

1. Read: tasks parse their own byte ranges into packed blocks, and keep them.    reading/inputs.py
2. Cut: sampled quantiles cut the address line into even partitions.             cuts.py
3. Shuffle: each block's ends go to their partitions, by address range.          algebra.py
4. Sweep: each partition compares its sorted firsts with its sorted lasts.       sweep.py
5. Join the seams: the driver sees two edge pieces of each partition.            seams.py
6. Write: tasks encode the result, and it is published in one step.              rendering/forms.py
"""

from seamline.cli.main import spark_job

if __name__ == "__main__":
    spark_job("ranges")
