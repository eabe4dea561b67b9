"""Merge: index the logs, plan slices of the time line, sort each slice by itself, and write them in order."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from seamline.destinations.base import Catalogue
from seamline.errors import UsageError
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.merge.index import index_files
from seamline.pipelines.merge.options import FORMS, MergeOptions, is_named
from seamline.pipelines.merge.plan import plan_files, plan_records
from seamline.pipelines.merge.rendering.outputs import TABLE, log_records
from seamline.pipelines.merge.rendering.remarks import remark_on
from seamline.pipelines.merge.sizes import DEMAND
from seamline.pipelines.merge.sort import sort_slices
from seamline.sources.logs import find_logs, hold_logs

_CATALOGUE = Catalogue(dict.fromkeys(FORMS, TABLE), [TABLE])


def run(inputs: Sequence[Any], options: MergeOptions, caller: Caller) -> Outcome:
    """`inputs` are names, or DataFrames of the caller's engine."""
    names = [given for given in inputs if isinstance(given, str)]
    if not inputs or 0 < len(names) < len(inputs):
        raise UsageError("give either paths or DataFrames to merge")
    sources = find_logs(names, options.skip)
    with start_job(caller, sources, _CATALOGUE, DEMAND) as job:
        engine = job.engine
        is_text = not job.returns and all(getattr(one, "form", None) == "text" for one in job.destinations)
        coloured = is_text and not caller.output.to and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        options = replace(options, shows_levels=coloured or not is_text)
        if names:
            sources = hold_logs(engine, sources, options.skip)
            _check_shifts(options, [source.name for source in sources])
            index = index_files(engine, sources, options)
            plan = plan_files(engine, index, options)
        else:
            from seamline.pipelines.merge.reading.frames import index_frames

            index, records = index_frames(engine, inputs, options)
            _check_shifts(options, [log.source.name for log in index.logs])
            plan = plan_records(engine, index, records, options)
        remark_on(index.logs, options)
        output = log_records(sort_slices(engine, plan, numbered=not is_text), index.logs, options, coloured)
        counts = {"files": len(index.logs)}
        if not options.selection.grep:  # a search does not read every stamp
            counts["records"] = sum(log.records for log in index.logs)
        job.deliver([output], counts)
    return job.outcome


def _check_shifts(options: MergeOptions, names: Sequence[str]) -> None:
    """A mistyped glob would leave the clock wrong, and the order with it."""
    for glob in (rule.rpartition("=")[0] for rule in options.shifts):
        if glob and not any(is_named(name, glob) for name in names):
            raise UsageError(f"--shift: no input matches {glob!r}")
