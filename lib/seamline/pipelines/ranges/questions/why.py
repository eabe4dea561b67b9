"""The rows of lists that touch an address or a range."""

from collections.abc import Sequence
from typing import Any

from seamline.destinations.base import Catalogue, Output
from seamline.errors import UsageError
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.ranges.options import TABLE_FORMS, QuestionOptions
from seamline.pipelines.ranges.reading.finding import files_of, find_inputs
from seamline.pipelines.ranges.reading.rows import rows_touching
from seamline.pipelines.ranges.run import demand

ROWS = "rows"


def run_why(inputs: Sequence[Any], options: QuestionOptions, caller: Caller, entry: str) -> Outcome:
    found = find_inputs(inputs, options.skip)
    if not found:
        raise UsageError("give at least one input")
    catalogue = Catalogue(dict.fromkeys(TABLE_FORMS, ROWS))
    with start_job(caller, files_of(found), catalogue, demand(found, False)) as job:
        table = rows_touching(job.engine, found, options.lists, entry)
        job.deliver([Output(ROWS, job.engine.spread([table]), lambda rows: rows, lambda: table.schema)], {})
    return job.outcome
