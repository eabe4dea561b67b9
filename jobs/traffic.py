"""`seamline traffic` for spark-submit: the same arguments, always on Spark.

    spark-submit --master yarn jobs/traffic.py s3://bucket/access/ --to mysql://user@host/db

The stages, under lib/seamline/pipelines/traffic/, which run.py calls in this order:

1. Read: tasks parse their own byte ranges into hits.                            reading/reader.py
2. Fold: each task sums its hits for each query, and keeps the cubes.            cube.py
3. Cut: sampled seconds cut the time line, and the cubes are shuffled by it.     pipeline.py
4. Test: a partitioned window function finds where each rule is broken.          alerts/rules.py
5. Join the seams: runs of broken windows become alerts.                         alerts/tracker.py
6. Write: each partition sums its intervals, and tasks encode them.              tables.py
"""

from seamline.cli.main import spark_job

if __name__ == "__main__":
    spark_job("traffic")
