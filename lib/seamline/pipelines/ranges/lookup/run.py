"""`lookup` from end to end."""

from collections.abc import Collection, Sequence
from typing import Any

import narwhals as nw
import polars as pl

from seamline.destinations.base import Catalogue
from seamline.errors import UsageError
from seamline.pipelines.job import Caller, Job, Outcome, start_job
from seamline.pipelines.ranges.added import added_lists
from seamline.pipelines.ranges.lookup.inputs import read_table
from seamline.pipelines.ranges.lookup.join import RangeJoin, note_strangers
from seamline.pipelines.ranges.lookup.output import LOOKUP, STRANGERS, batches_output, frame_output
from seamline.pipelines.ranges.options import TABLE_FORMS, LookupOptions
from seamline.pipelines.ranges.reading.finding import (
    RangeInput,
    files_of,
    files_or_entry,
    find_inputs,
    require_one_stdin,
)
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.reading.typed import require_address_type
from seamline.pipelines.ranges.run import demand
from seamline.sources.finding import hold_pipes


def run_lookup(addresses: Any, networks: Sequence[Any], options: LookupOptions, caller: Caller) -> Outcome:
    """Flatten each table of networks, and join it to the addresses: a list of names, or one DataFrame."""
    if not (networks or options.add):
        raise UsageError("give --networks INPUT, or --add NAME=INPUT")
    if (options.lists.label or options.lists.columns) and not networks:
        raise UsageError(
            "--label and --columns are for --networks; for --add, write INPUT#LABEL or INPUT#columns=NAME"
        )
    names = addresses if isinstance(addresses, list) else []
    require_one_stdin([*names, *networks, *(given for inputs in options.add.values() for given in inputs)])
    sources = [source for name in names for source in files_or_entry(name, options.skip)]
    labelled = find_inputs(networks, options.skip)
    added = {name: find_inputs(inputs, options.skip) for name, inputs in options.add.items()}
    found = [*labelled, *(given for inputs in added.values() for given in inputs)]
    new_names = [*([options.into] if labelled else []), *added]
    catalogue = Catalogue(dict.fromkeys(TABLE_FORMS, LOOKUP))
    with start_job(caller, sources + files_of(found), catalogue, demand(found, True)) as job:
        if not isinstance(addresses, list):
            _over_frame(job, addresses, _joins(job, labelled, added, options), new_names, options)
            return job.outcome
        batches, schema = read_table(job.engine, hold_pipes(job.engine, sources), options)
        refuse_clashes(schema, new_names)
        types: dict[str, pl.DataType] = {}
        for join in _joins(job, labelled, added, options):
            batches, types = join.over_batches(batches), types | join.attributes.schema
        job.deliver(
            [batches_output(batches, schema, pl.Schema({name: types[name] for name in new_names}))], {}
        )
        note_strangers(job.run.counts.get(STRANGERS, 0))
    return job.outcome


def refuse_clashes(own: Collection[Any], new_names: Sequence[str]) -> None:
    """Case does not tell names apart in Spark or in SQL, where many results go."""
    taken = {str(name).lower(): name for name in own}
    for name in new_names:
        if name.lower() in taken:
            raise UsageError(
                f"there is a column {taken[name.lower()]!r} already; give the new one another name"
            )
        taken[name.lower()] = name


def _joins(
    job: Job, labelled: list[RangeInput], added: dict[str, list[RangeInput]], options: LookupOptions
) -> list[RangeJoin]:
    labels = [RangeLists(job.engine, labelled, options.lists, labelled=True)] if labelled else []
    return [
        *(RangeJoin.prepare(lists, options.into) for lists in labels),
        *(RangeJoin.prepare(lists, None) for lists in added_lists(job.engine, added, options.lists)),
    ]


def _over_frame(
    job: Job, frame: nw.LazyFrame[Any], joins: list[RangeJoin], new_names: list[str], options: LookupOptions
) -> None:
    own, column = frame.collect_schema(), str(options.column)
    require_address_type(column, own[column])
    for join in reversed(joins):  # the first new column may replace the addresses
        frame = join.over_frame(frame, column, notes_strangers=join is joins[0])
    order = dict.fromkeys([*own, *new_names])
    if list(order) != frame.collect_schema().names():
        frame = job.engine.select(frame, {name: name for name in order})
    if job.returns:
        job.outcome.tables[LOOKUP] = frame
    else:
        job.deliver([frame_output(job.engine.rows(frame), frame.collect_schema().to_polars())], {})
