import pytest

from seamline.errors import SeamlineError, UsageError


def test_a_chain_keeps_the_order_of_its_collections(engine):
    chained = engine.chain([engine.spread(items) for items in (["a"], ["b", "c"], ["d"])])
    assert chained.collect() == list(chained.stream()) == list(chained.keep(len)[0].stream()) == list("abcd")


@pytest.mark.spark
def test_chained_parts_stay_tasks_of_their_own(spark):
    from pyspark import TaskContext

    from seamline.engines.spark.engine import SparkEngine

    with SparkEngine(spark) as engine:
        chained = engine.chain([engine.spread([item]) for item in "abcd"])
        assert len(set(chained.map(lambda _: TaskContext.get().partitionId()).collect())) == 4


@pytest.mark.spark
def test_a_shared_file_outlives_the_engine_of_a_borrowed_session(spark):
    from seamline.engines.spark.engine import SparkEngine

    with SparkEngine(spark) as engine:
        (path := engine.scratch() / "pipe").write_text("held")
        engine.share(path)
    assert path.read_text() == "held"


def test_big_items_are_kept_whole(engine):
    items = [bytes([number]) * size for number, size in enumerate((700_000, 0, 300_000))]
    kept, sizes = engine.spread([items]).flat_map(iter).keep(len)
    assert (kept.collect(), sizes) == (items, [700_000, 0, 300_000])


@pytest.mark.parametrize("kind", [SeamlineError, UsageError])
def test_a_task_s_error_keeps_its_kind_and_message(engine, kind):
    def fail(_):
        raise kind("no such field")

    with pytest.raises(SeamlineError) as raised:
        engine.spread([1]).map(fail).collect()
    assert (type(raised.value), str(raised.value)) == (kind, "no such field")
