"""`seamline merge` for spark-submit: the same arguments, always on Spark.

    spark-submit --master yarn jobs/merge.py s3://bucket/logs/ --format parquet --to s3://bucket/merged/

The stages, under lib/seamline/pipelines/merge/, which run.py calls in this order:

1. Recognise: tasks find how each file is stamped.                               recognising/detect.py
2. Scan: tasks read their splits, and keep only an index of blocks.              reading/scan.py
3. Stitch: window functions join the blocks across splits.                       index.py
4. Cut: a running sum cuts the time line into slices of even weight.             cuts.py
5. Plan: a slice reads its own blocks; only scattered ones are shuffled.         plan.py
6. Sort: each slice is sorted by itself.                                         sort.py
7. Write: tasks encode the slices, which are already in order.                   rendering/outputs.py
"""

from seamline.cli.main import spark_job

if __name__ == "__main__":
    spark_job("merge")
