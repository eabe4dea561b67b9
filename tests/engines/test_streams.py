"""Streaming DataFrames give the rows that the same input gives as a batch."""

import random
from collections import Counter
from ipaddress import IPv4Address
from pathlib import Path

import narwhals as nw
import polars as pl
import pytest

import seamline
from seamline.engines.base import PartedKernel
from seamline.pipelines.ranges.lookup import join

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def arriving(spark, tmp_path):
    """Makes a stream of lines in which each text is a micro-batch."""

    def stream(*texts):
        (folder := tmp_path / "arriving").mkdir()
        for number, text in enumerate(texts):
            (folder / f"{number}.log").write_text(text)
        return spark.readStream.option("maxFilesPerTrigger", 1).text(str(folder))

    return stream


def drained(frame, tmp_path):
    writer = frame.writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
    writer.trigger(availableNow=True).start(str(tmp_path / "out")).awaitTermination()
    return Counter(pl.read_parquet(tmp_path / "out/*.parquet").rows())


@pytest.mark.parametrize("is_big", [False, True])
def test_lookup_labels_a_stream_from_a_table_of_any_size(arriving, tmp_path, monkeypatch, is_big):
    if is_big:
        monkeypatch.setattr(join, "BROADCAST_RANGES", 0)
    draw = random.Random(1)
    texts = [str(IPv4Address(draw.randrange(10 << 24, 11 << 24))) for _ in range(300)] + ["junk", "::1"]
    (table := tmp_path / "sites.csv").write_text("".join(f"10.{n}.0.0/16,site {n}\n" for n in range(200)))
    expected = Counter(seamline.lookup(pl.DataFrame({"value": texts}), table).rows())
    stream = arriving("\n".join(texts[:100]), "", "\n".join(texts[100:]))
    labelled = seamline.lookup(stream, table)
    table.unlink()
    assert labelled.isStreaming and drained(labelled, tmp_path) == expected


def test_rows_of_a_stream_meet_their_own_part_and_keep_the_watermark(spark, arriving, tmp_path):
    from seamline.engines.spark.engine import SparkEngine

    def build(items):
        return lambda values: pl.DataFrame({"items": ["".join(sorted(items))] * len(values)})

    timed = arriving("0\n1\n2\n0\n").selectExpr("value", "timestamp_seconds(int(value) + 1) AS time")
    with SparkEngine(spark) as engine:
        data = engine.spread([(0, "a"), (0, "b"), (2, "c")])
        kernel = PartedKernel(lambda values: values.cast(pl.Int64), data, 3, build)
        stream = nw.from_native(timed.withWatermark("time", "1 hour"))
        met = engine.derive(stream, "value", pl.Schema({"items": pl.String}), kernel).to_native()
    once = met.dropDuplicatesWithinWatermark(["value"]).drop("time")  # Spark refuses this without one
    assert drained(once, tmp_path) == Counter([("0", "ab"), ("1", ""), ("2", "c")])


@pytest.mark.parametrize("job", ["union", "merge", "traffic", "networks", "to"])
def test_what_needs_an_end_refuses_a_stream(arriving, tmp_path, job):
    stream = arriving("10.0.0.1\n")
    calls = {
        "networks": lambda: seamline.lookup("10.0.0.1", stream),
        "to": lambda: seamline.lookup(stream, "10.0.0.0/8", to=tmp_path / "out.csv"),
    }
    with pytest.raises(seamline.UsageError, match="a streaming DataFrame has no end"):
        calls.get(job, lambda: getattr(seamline, job)(stream))()


def test_a_stream_gives_the_hits_of_the_batch_despite_junk(arriving, tmp_path):
    lines = (EXAMPLES / "access.log").read_text().splitlines()[:200]
    batch = seamline.hits(pl.DataFrame({"value": lines}))
    expected = Counter(batch.select(pl.col("time").dt.epoch("us"), "client", "path", "status").rows())
    stream = arriving("\n".join(lines[:-1]), "junk\nmore junk", lines[-1])
    found = seamline.hits(stream).selectExpr("unix_micros(time) AS time", "client", "path", "status")
    assert batch.height == 200 and drained(found, tmp_path) == expected


def test_a_stream_of_lines_that_need_their_header_is_refused(arriving, tmp_path):
    stream = arriving("time,client,path,status\n2024-03-01T10:00:00Z,192.0.2.1,/a,200\n")
    with pytest.raises(Exception, match="csv lines need their header"):
        drained(seamline.hits(stream), tmp_path)
