"""`seamline monitor` for spark-submit: the same arguments, on Structured Streaming.

    spark-submit --packages org.apache.spark:spark-sql-kafka-0-10_2.13:4.3.0 jobs/monitor.py \\
        kafka://broker:9092/access --state /var/lib/seamline --to mysql://user@host/db

The input is a Kafka topic, or a folder that whole files are moved into.
The stages, under lib/seamline/pipelines/monitor/, which run.py calls for each micro-batch:

1. Read: tasks parse its messages or files into hits, and reject the junk.       streaming/parsing.py
2. Order: a big batch is shuffled into rounds of time that the driver can hold.  streaming/rounds.py
3. Pace: the clock moves with the slowest partition.                             pacer.py
4. Test: reports and alerts fall due, by the rules of `traffic`.                 timeline.py
5. Save: the time line, the batch's number and the new rows, all or nothing.     checkpoint.py
6. Send: each destination gets its rows once, also after a crash.                senders.py
"""

from seamline.cli.main import spark_job

if __name__ == "__main__":
    spark_job("monitor")
