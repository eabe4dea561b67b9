"""What one list has gained and lost against another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from seamline.destinations.base import Catalogue, Output
from seamline.engines.base import Parts
from seamline.errors import UsageError
from seamline.kernels import points
from seamline.options import Operation
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.ranges.algebra import Partition, partition
from seamline.pipelines.ranges.attributes import Attributes
from seamline.pipelines.ranges.model import Ranges, concatenate
from seamline.pipelines.ranges.options import SET_FORMS, TEMPLATE, QuestionOptions, Template
from seamline.pipelines.ranges.reading.finding import count_lists, files_of, find_inputs, require_one_stdin
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.rendering.forms import template_form
from seamline.pipelines.ranges.rendering.templates import range_rows
from seamline.pipelines.ranges.run import demand, keep_family, with_template
from seamline.pipelines.ranges.seams import Swept, join_seams
from seamline.pipelines.ranges.sweep import MINUS, sweep

CHANGES, CHANGE = "changes", "change"
_SCHEMA = pl.Schema(dict.fromkeys((CHANGE, "first", "last"), pl.String))
_LINES = {"range": Template("{change}{first}-{last}"), "cidr": Template("{change}{cidr}")}


def run_diff(old: Sequence[Any], new: Sequence[Any], options: QuestionOptions, caller: Caller) -> Outcome:
    require_one_stdin([*old, *new])
    before, after = find_inputs(old, options.skip), find_inputs(new, options.skip)
    if not (before and after):
        raise UsageError("diff needs an old list and a new one")
    if template := options.forms.template:
        template.check(CHANGE)
    caller, forms = with_template(caller, SET_FORMS, options.forms)
    found, catalogue = before + after, Catalogue(dict.fromkeys(forms, CHANGES))
    with start_job(caller, files_of(found), catalogue, demand(found, False)) as job:
        lists = RangeLists(job.engine, found, options.lists)
        changes = keep_family(diff(lists, count_lists(before)), options.forms.family)
        lines = _LINES | ({TEMPLATE: template} if template else {})
        texts = {form: template_form(line, CHANGE) for form, line in lines.items()}
        job.deliver([Output(CHANGES, changes, _rows, lambda: _SCHEMA, texts)], lists.counts)
    return job.outcome


def diff(lists: RangeLists, first_new: int) -> Parts[Ranges]:
    """Subtract each side from the other, in the same partitions."""
    return join_seams(partition(Operation("subtract", first_minus=first_new), lists).map(_changes))


def _changes(partition: Partition) -> Swept:
    swapped = {MINUS - layer: ends for layer, ends in partition.layers.items()}
    lost, gained = (sweep(Operation("subtract"), layers) for layers in (partition.layers, swapped))
    signs = Attributes(
        pl.DataFrame({CHANGE: ["-", "+"]}), np.arange(2, dtype=np.uint32).repeat([len(lost), len(gained)])
    )
    both = concatenate([lost, gained])
    return Swept(partition.part, Ranges(both.firsts, both.lasts, signs).take(points.order(both.firsts)))


def _rows(changes: Ranges) -> pl.DataFrame:
    return range_rows(CHANGE, changes).select(_SCHEMA.names())
