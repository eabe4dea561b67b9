"""The range algebra from end to end. An input is a name, or a DataFrame of the caller's engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from seamline.destinations.base import Catalogue
from seamline.engines.base import Parts
from seamline.engines.choice import Demand
from seamline.errors import UsageError
from seamline.options import Operation
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.ranges import algebra
from seamline.pipelines.ranges.flatten import flatten
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.options import FORMS, SET_FORMS, TEMPLATE, FormOptions, RangeOptions
from seamline.pipelines.ranges.reading.finding import (
    RangeInput,
    count_lists,
    files_of,
    find_inputs,
    require_one_stdin,
)
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.rendering.forms import inputs_output, ranges_output
from seamline.tables import INPUT_RANGES, RANGES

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
    caller, forms = with_template(caller, SET_FORMS if has_sets else FORMS, options.forms)
    catalogue = Catalogue(dict.fromkeys(forms, RANGES.name), stored)
    with start_job(caller, files_of(found), catalogue, demand(found, is_flatten or has_sets)) as job:
        lists = RangeLists(job.engine, found, options.lists, labelled=is_flatten)
        copies = [inputs_output(lists)] if job.wants(INPUT_RANGES.name) else []
        output = ranges_output(
            _solve(operation, lists, options), lists.attribute, options.name, options.forms
        )
        job.deliver([output, *copies], lists.counts)
    return job.outcome


def _solve(operation: Operation, lists: RangeLists, options: RangeOptions) -> Parts[Ranges]:
    if options.max_entries:
        from seamline.pipelines.ranges.cover.fitting import fit

        return fit(operation, lists, options.forms.families, options.max_entries)
    result = flatten(lists) if operation.name == "flatten" else algebra.apply(operation, lists)
    if options.lists.set_column and options.forms.family:
        from seamline.pipelines.ranges.sets import part_families

        result = result.flat_map(part_families)
    return keep_family(result, options.forms.family)


def keep_family(result: Parts[Ranges], family: int | None) -> Parts[Ranges]:
    return result.flat_map(lambda ranges: [ranges] if ranges.family == family else []) if family else result


def with_template(caller: Caller, forms: Sequence[str], options: FormOptions) -> tuple[Caller, list[str]]:
    """A template is one more form, and stands where --format would."""
    if not options.template:
        return caller, list(forms)
    if caller.output.format:
        raise UsageError("give --template or --format, not both")
    if caller.returns is not None:
        raise UsageError("template= says how to write the result, so it needs to=")
    return replace(caller, output=replace(caller.output, format=TEMPLATE)), [TEMPLATE, *forms]


def demand(inputs: Sequence[RangeInput], labelled: bool) -> Demand:
    return Demand(int(sum(given.weight for given in inputs) * (_LABELLED_MEMORY if labelled else _MEMORY)))
