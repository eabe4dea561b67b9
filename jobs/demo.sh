#!/bin/sh
# Runs each batch job on examples/, as the dataset "demo". From the project's root:
#   sh jobs/demo.sh MASTER --to DEST [--to DEST]
set -eu
master=$1
shift

# The worker must reach the driver, and in a container only the driver's address is sure to work.
submit() {
    spark-submit --master "$master" --conf "spark.driver.host=${SPARK_LOCAL_IP:-$(hostname -i | cut -d' ' -f1)}" \
        "$@" --dataset demo
}

submit jobs/ranges.py exclusive examples/ranges "$@"
submit jobs/merge.py examples/logs "$@"
submit jobs/traffic.py examples/access.log --networks examples/networks.csv "$@"
submit jobs/top.py examples/access.log --by path "$@"
