import polars as pl
import pytest

from seamline.engines.local import LocalEngine
from seamline.options import TimeOptions
from seamline.pipelines.merge.index import index_files
from seamline.pipelines.merge.options import MergeOptions, Selection
from seamline.pipelines.merge.plan import plan_files
from seamline.pipelines.merge.rendering.outputs import SCHEMA, log_records
from seamline.pipelines.merge.sort import sort_slices
from seamline.sources.logs import find_logs, hold_logs


def merge_on(engine, paths, selection=None, shifts=(), input_format=None, **times):
    """The text and the table, from one computation."""
    options = MergeOptions(
        TimeOptions(**times), selection=selection or Selection(), shifts=shifts, input_format=input_format
    )
    index = index_files(engine, hold_logs(engine, find_logs([str(path) for path in paths])), options)
    output = log_records(sort_slices(engine, plan_files(engine, index, options), True), index.logs, options)
    parts = output.parts.collect()
    text = b"".join(bytes(output.forms["text"].encode(part)) for part in parts)
    return text, pl.concat([pl.DataFrame(schema=SCHEMA), *map(output.rows, parts)])


@pytest.fixture
def times_of(tmp_path):
    """The times of the records in some text, in file order."""

    def run(text, **options):
        (tmp_path / "a.log").write_bytes(text.encode())
        with LocalEngine() as engine:
            table = merge_on(engine, [tmp_path / "a.log"], **options)[1]
        return table.sort("line")["time"].dt.to_string("%F %T%.f").to_list()

    return run
