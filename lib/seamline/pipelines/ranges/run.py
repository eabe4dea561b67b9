"""The range jobs from end to end. An input is a name, or a DataFrame of the caller's engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from seamline.destinations.base import Catalogue, Output
from seamline.engines.choice import Demand
from seamline.errors import UsageError
from seamline.options import ListOptions
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.ranges import algebra
from seamline.pipelines.ranges.flatten import flatten
from seamline.pipelines.ranges.options import FORMS, SET_FORMS, TABLE_FORMS, LookupOptions, RangeOptions
from seamline.pipelines.ranges.reading.finding import (
    RangeInput,
    count_lists,
    files_of,
    files_or_entry,
    find_inputs,
    require_one_stdin,
)
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.rendering.forms import inputs_output, ranges_output
from seamline.sources.finding import hold_pipes
from seamline.tables import INPUT_RANGES, RANGES

LOOKUP, PAIRS = "lookup", "pairs"
# Bytes of memory that an in-process run takes for each byte of input.
_MEMORY, _LABELLED_MEMORY = 1.5, 6


def run(inputs: Sequence[Any], minus: Sequence[Any], options: RangeOptions, caller: Caller) -> Outcome:
    """Read the lists, cut the address line, sweep each partition, join the seams, and write."""
    require_one_stdin([*inputs, *minus])
    kept = find_inputs(inputs, options.skip)
    if not kept:
        raise UsageError("give at least one input")
    found = kept + find_inputs(minus, options.skip)
    operation = replace(options.operation, first_minus=count_lists(kept))
    is_flatten, has_sets = operation.name == "flatten", bool(options.lists.set_column)
    stored = [RANGES.name] if options.no_store_input else [RANGES.name, INPUT_RANGES.name]
    catalogue = Catalogue(dict.fromkeys(SET_FORMS if has_sets else FORMS, RANGES.name), stored)
    with start_job(caller, files_of(found), catalogue, _demand(found, is_flatten or has_sets)) as job:
        lists = RangeLists(job.engine, found, options.lists, labelled=is_flatten)
        copies = [inputs_output(lists)] if job.wants(INPUT_RANGES.name) else []
        result = flatten(lists) if is_flatten else algebra.apply(operation, lists)
        job.deliver([ranges_output(result, lists.attribute, options.name), *copies], lists.counts)
    return job.outcome


def run_lookup(addresses: Any, networks: Sequence[Any], options: LookupOptions, caller: Caller) -> Outcome:
    """Flatten the networks, and join them to the addresses: a list of names, or one DataFrame."""
    from seamline.pipelines.ranges import lookup

    names = addresses if isinstance(addresses, list) else []
    require_one_stdin([*names, *networks])
    sources = [source for name in names for source in files_or_entry(name, options.skip)]
    found = find_inputs(networks, options.skip)
    catalogue = Catalogue(dict.fromkeys(TABLE_FORMS, LOOKUP))
    with start_job(caller, sources + files_of(found), catalogue, _demand(found, True)) as job:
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


def run_compare(inputs: Sequence[Any], options: ListOptions, skip: Sequence[str], caller: Caller) -> Outcome:
    """Partition as for a sweep, and add up what each pair of inputs shares in each partition."""
    from seamline.pipelines.ranges.compare import compare

    found = find_inputs(inputs, skip)
    if count_lists(found) < 2:
        raise UsageError("compare needs two inputs or more")
    catalogue = Catalogue(dict.fromkeys(TABLE_FORMS, PAIRS))
    with start_job(caller, files_of(found), catalogue, _demand(found, False)) as job:
        table = compare(RangeLists(job.engine, found, options))
        job.deliver([Output(PAIRS, job.engine.spread([table]), lambda rows: rows, lambda: table.schema)], {})
    return job.outcome


def _demand(inputs: Sequence[RangeInput], labelled: bool) -> Demand:
    return Demand(int(sum(given.weight for given in inputs) * (_LABELLED_MEMORY if labelled else _MEMORY)))
