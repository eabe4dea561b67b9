"""Merge: index the logs, plan slices of the time line, sort each slice by itself, and write them in order."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from seamline.destinations.base import Catalogue
from seamline.errors import UsageError
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.merge.cuts import DEMAND
from seamline.pipelines.merge.index import index_files
from seamline.pipelines.merge.options import FORMS, MergeOptions
from seamline.pipelines.merge.plan import plan_files, plan_records
from seamline.pipelines.merge.rendering.outputs import TABLE, log_records
from seamline.pipelines.merge.rendering.remarks import remark_on
from seamline.pipelines.merge.sort import sort_slices
from seamline.sources.finding import find_sources, hold_pipes, once_each

_CATALOGUE = Catalogue(dict.fromkeys(FORMS, TABLE), [TABLE])


def run(inputs: Sequence[Any], options: MergeOptions, caller: Caller) -> Outcome:
    """`inputs` are names, or DataFrames of the caller's engine."""
    names = [given for given in inputs if isinstance(given, str)]
    if not inputs or 0 < len(names) < len(inputs):
        raise UsageError("give either paths or DataFrames to merge")
    sources, times = once_each(find_sources(names)), options.times
    with start_job(caller, sources, _CATALOGUE, DEMAND) as job:
        engine = job.engine
        if names:
            index = index_files(engine, hold_pipes(engine, sources), times)
            plan = plan_files(engine, index, times.bounds)
        else:
            from seamline.pipelines.merge.reading.frames import index_frames

            index, records = index_frames(engine, inputs, options.column, times)
            plan = plan_records(engine, index.blocks, records, times.bounds)
        remark_on(index, options)
        is_text = not job.returns and all(getattr(one, "form", None) == "text" for one in job.destinations)
        slices = sort_slices(engine, plan, numbered=not is_text)
        coloured = not caller.output.to and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        output = log_records(slices, [log.source.name for log in index.logs], options.show_source, coloured)
        job.deliver([output], {"files": len(index.logs), "records": sum(log.records for log in index.logs)})
    return job.outcome
