"""`lookup` from end to end."""

from collections.abc import Sequence
from typing import Any

from seamline.destinations.base import Catalogue, Output
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.ranges.lookup import join as lookup
from seamline.pipelines.ranges.options import TABLE_FORMS, LookupOptions
from seamline.pipelines.ranges.reading.finding import files_of, files_or_entry, find_inputs, require_one_stdin
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.run import demand
from seamline.sources.finding import hold_pipes

LOOKUP = "lookup"


def run_lookup(addresses: Any, networks: Sequence[Any], options: LookupOptions, caller: Caller) -> Outcome:
    """Flatten the networks, and join them to the addresses: a list of names, or one DataFrame."""
    names = addresses if isinstance(addresses, list) else []
    require_one_stdin([*names, *networks])
    sources = [source for name in names for source in files_or_entry(name, options.skip)]
    found = find_inputs(networks, options.skip)
    catalogue = Catalogue(dict.fromkeys(TABLE_FORMS, LOOKUP))
    with start_job(caller, sources + files_of(found), catalogue, demand(found, True)) as job:
        join = lookup.RangeJoin.prepare(RangeLists(job.engine, found, options.lists, labelled=True))
        if isinstance(addresses, list):
            tables = join.label_files(hold_pipes(job.engine, sources), options.column)
            job.deliver([lookup.addresses_output(LOOKUP, tables, options.into)], {})
            lookup.note_strangers(job.run.counts.get(lookup.STRANGERS, 0))
        elif job.returns:
            job.outcome.tables[LOOKUP] = join.label_frame(addresses, options.column, options.into)
        else:
            frame = join.label_frame(addresses, options.column, options.into)
            schema = frame.collect_schema().to_polars
            job.deliver([Output(LOOKUP, job.engine.rows(frame), lambda rows: rows, schema)], {})
    return job.outcome
