"""`seamline top` for spark-submit: the same arguments, always on Spark.

    spark-submit --master yarn jobs/top.py s3://bucket/access/ --by route --sort p95 --to slow.csv

The stages, under lib/seamline/pipelines/, which top/run.py calls in this order:

1. Read: tasks parse their own byte ranges into hits.                            traffic/reading/reader.py
2. Count: each task sums its groups, with latencies in buckets.                  traffic/grouping/groups.py
3. Lead: the sums are shuffled by hash, and each partition picks its leaders.    traffic/grouping/leaders.py
4. Order: only the leaders are put in order, and written.                        traffic/grouping/answers.py
"""

from seamline.cli.main import spark_job

if __name__ == "__main__":
    spark_job("top")
