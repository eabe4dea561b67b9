"""`seamline merge` for spark-submit: the same arguments, always on Spark.

    spark-submit --master yarn jobs/merge.py s3://bucket/logs/ --format parquet --to s3://bucket/merged/

The stages, under lib/seamline/pipelines/merge/, which run.py calls in this order:

1. Recognise: tasks find how each file is stamped.                               recognising/detect.py
2. Scan: tasks read their splits, and keep an index of blocks where they are.    index.py, reading/scan.py
3. Stitch: Spark windows, partitioned by file, join the blocks across splits.    seams.py
4. Cut: a Spark window over a sample cuts the time line into even stretches.     cuts.py
5. Plan: a task is sent its blocks; only scattered records are shuffled.         plan.py
6. Sort: each task reads and sorts its stretch, a slice at a time.               sort.py
7. Write: tasks encode the slices, which are already in order.                   rendering/outputs.py
"""

from seamline.cli.main import spark_job

if __name__ == "__main__":
    spark_job("merge")
