"""One run of each job, so that a few tests cover a version of Spark."""

from functools import partial
from pathlib import Path

import pytest

import seamline

EXAMPLES = Path(__file__).parents[2] / "examples"
JOBS = {
    "ranges": partial(seamline.exclusive, EXAMPLES / "ranges"),
    "merge": partial(seamline.merge, EXAMPLES / "logs"),
    "traffic": partial(
        seamline.traffic, EXAMPLES / "access.log", networks=EXAMPLES / "networks.csv", table="alerts"
    ),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_job_writes_the_bytes_that_it_does_in_process(spark, tmp_path, job):
    JOBS[job](to=tmp_path / "local.csv")
    JOBS[job](to=tmp_path / "spark.csv", spark=spark)
    expected = (tmp_path / "local.csv").read_text()
    assert expected.count("\n") > 1 and (tmp_path / "spark.csv").read_text() == expected
