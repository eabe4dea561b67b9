"""`seamline ranges`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import click

from seamline.cli import shared
from seamline.engines.choice import Demand
from seamline.errors import UsageError
from seamline.options import EngineOptions, ListOptions, Operation, OutputOptions

FORMS = ("range", "cidr", "csv", "jsonl", "parquet", "count", "ipset", "nft")
LABELLED_FORMS = ("range", "cidr", "csv", "jsonl", "parquet")
TABLE_FORMS = ("csv", "jsonl", "parquet")
# Bytes of memory that an in-process run takes for each byte of input.
_MEMORY, _LABELLED_MEMORY = 1.5, 6


@dataclass(frozen=True)
class Extras:
    name: str = "seamline"
    no_store_input: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w{0,23}", self.name, re.ASCII):
            raise UsageError("--name takes a letter and up to 23 more letters, digits or underscores")


_no_store_input = click.option(
    "--no-store-input", is_flag=True, help="Do not copy the input ranges to databases."
)
_set = click.option(
    "--set", "set_column", metavar="COLUMN", help="Solve each value of this column on its own."
)
_name = click.option(
    "--name",
    default="seamline",
    show_default=True,
    help="Name of the sets in ipset and nft output. nft rejects its own keywords, such as drop.",
)
_count_by = click.option(
    "--count-by",
    type=click.Choice(["range", "input"]),
    default="range",
    show_default=True,
    help="With input, each file counts once however many of its ranges cover an address.",
)


@click.group()
def ranges() -> None:
    """IP range algebra over IPv4 and IPv6 lists.

    An INPUT is a file, a directory, a glob, a URI, mysql://..., or - for standard input.

    \b
    Examples:
      seamline ranges exclusive blocklists/
      seamline ranges subtract blocklists/ --minus allow.txt --format nft
      seamline ranges lookup clients.txt --networks cloud-ranges.json --label region
    """


class _Operation(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A shell turns `--minus allow/*` into one list to take away and others to add."""
        words, rest = list(args), super().parse_args(ctx, args)
        inputs = list(ctx.params.get("inputs") or ())
        for at, (word, after) in enumerate(zip(words, words[2:], strict=False)):
            if word == "--minus" and after in inputs and inputs[0] in words[:at]:
                raise UsageError(
                    f"is {after} to be taken away too? Then quote the glob or repeat --minus; "
                    "if it is an input, put it before --minus"
                )
        return rest


def _operation(command: Callable[..., Any]) -> click.Command:
    extras = shared.group("extras", Extras, _name, _no_store_input)
    for decorate in (
        shared.engine_options,
        extras,
        shared.output_options(FORMS),
        shared.list_options(_set),
        shared.inputs,
    ):
        command = decorate(command)
    return ranges.command(cls=_Operation)(command)


@_operation
@_count_by
def exclusive(count_by: str, **job: Any) -> None:
    """Addresses in exactly one range.

    \b
    Example:
      seamline ranges exclusive allocations.csv --to unique.csv
    """
    _run(Operation("exclusive", count_by=count_by), **job)


@_operation
def union(**job: Any) -> None:
    """Addresses in at least one range.

    \b
    Example:
      seamline ranges union 'lists/*.netset' --format cidr
    """
    _run(Operation("union"), **job)


@_operation
@click.option(
    "--at-least", metavar="K", type=click.IntRange(1), default=2, show_default=True, help="The least depth."
)
@_count_by
def overlaps(at_least: int, count_by: str, **job: Any) -> None:
    """Addresses in K or more ranges.

    \b
    Example:
      seamline ranges overlaps blocklists/ --at-least 3 --count-by input
    """
    _run(Operation("overlaps", at_least, count_by), **job)


@_operation
def intersect(**job: Any) -> None:
    """Addresses in every input.

    \b
    Example:
      seamline ranges intersect ours.txt blocklist.txt
    """
    _run(Operation("intersect"), **job)


@_operation
@click.option("--minus", metavar="INPUT", multiple=True, required=True, help="What to take away. Repeats.")
def subtract(**job: Any) -> None:
    """Addresses in the inputs and in no --minus input.

    \b
    Example:
      seamline ranges subtract blocklists/ --minus allow.txt --format ipset
    """
    _run(Operation("subtract"), **job)


@ranges.command()
@shared.inputs
@shared.list_options(shared.label)
@shared.output_options(FORMS)
@shared.group("extras", Extras, _name, _no_store_input)
@shared.engine_options
def flatten(**job: Any) -> None:
    """Disjoint labelled ranges; the narrowest wins.

    \b
    Example:
      seamline ranges flatten cloud-ranges.json --label region --format csv
    """
    _run(Operation("flatten"), **job)


def _demand(inputs: Sequence[Any], labelled: bool) -> Demand:
    return Demand(int(sum(given.weight for given in inputs) * (_LABELLED_MEMORY if labelled else _MEMORY)))


def _run(
    operation: Operation,
    inputs: tuple[str, ...],
    lists: ListOptions,
    output: OutputOptions,
    extras: Extras,
    engine: EngineOptions,
    minus: tuple[str, ...] = (),
) -> None:
    from seamline.cli.job import start_job
    from seamline.destinations.base import Catalogue
    from seamline.pipelines.ranges.algebra import apply
    from seamline.pipelines.ranges.flatten import flatten
    from seamline.pipelines.ranges.reading.finding import files_of, find_inputs
    from seamline.pipelines.ranges.reading.inputs import RangeLists
    from seamline.pipelines.ranges.rendering.forms import inputs_output, ranges_output

    if "-" in inputs and "-" in minus:
        raise UsageError("standard input can be read only once")
    found = find_inputs(inputs)
    operation = replace(operation, first_minus=len(found))
    found += find_inputs(minus)
    sets = "set" if lists.set_column else None
    extra = "label" if operation.name == "flatten" else sets
    stored = ["ranges"] if extras.no_store_input else ["ranges", "input_ranges"]
    catalogue = Catalogue(dict.fromkeys(LABELLED_FORMS if sets else FORMS, "ranges"), stored)
    with start_job(files_of(found), catalogue, output, engine, _demand(found, bool(extra))) as job:
        read = RangeLists(job.engine, found, lists, labelled=bool(extra))
        names = [given.name for given in found]
        outputs = [inputs_output(read.hold(), names, sets)] if job.wants("input_ranges") else []
        result = flatten(read) if operation.name == "flatten" else apply(operation, read)
        job.deliver([ranges_output(result, extra, extras.name), *outputs], read.counts)


@ranges.command()
@click.argument("addresses", type=click.Path(readable=False), default="-")
@click.option(
    "--networks", metavar="INPUT", multiple=True, required=True, help="The labelled ranges. Repeats."
)
@click.option(
    "--column", metavar="NAME|NUMBER", help="The column of ADDRESSES to look up. Default: found in the file."
)
@shared.list_options(shared.label)
@shared.output_options(TABLE_FORMS)
@shared.engine_options
def lookup(
    addresses: str,
    networks: tuple[str, ...],
    column: str | None,
    lists: ListOptions,
    output: OutputOptions,
    engine: EngineOptions,
) -> None:
    """Label each address with the narrowest range that holds it.

    \b
    Example:
      seamline ranges lookup clients.txt --networks offices.csv --networks cloud-ranges.json
    """
    from seamline.cli.job import start_job
    from seamline.destinations.base import Catalogue, Output
    from seamline.pipelines.ranges.lookup import SCHEMA, RangeJoin, note_strangers
    from seamline.pipelines.ranges.reading.finding import files_of, files_or_entry, find_inputs
    from seamline.pipelines.ranges.reading.inputs import RangeLists
    from seamline.sources.finding import hold_pipes

    if addresses == "-" and "-" in networks:
        raise UsageError("standard input can be read only once")
    sources, found = files_or_entry(addresses), find_inputs(networks)
    catalogue = Catalogue(dict.fromkeys(TABLE_FORMS, "lookup"))
    with start_job(sources + files_of(found), catalogue, output, engine, _demand(found, True)) as job:
        join = RangeJoin.prepare(RangeLists(job.engine, found, lists, labelled=True))
        tables = join.label_files(hold_pipes(job.engine, sources), (column,) if column else ())
        result = Output(
            "lookup",
            tables,
            lambda table: table.select(*SCHEMA),
            lambda: SCHEMA,
            count=lambda table: {"not_addresses": int((~table["valid"]).sum())},
        )
        job.deliver([result], {})
        note_strangers(job.run.counts.get("not_addresses", 0))


@ranges.command()
@shared.inputs
@shared.list_options()
@shared.output_options(TABLE_FORMS)
@shared.engine_options
def compare(
    inputs: tuple[str, ...], lists: ListOptions, output: OutputOptions, engine: EngineOptions
) -> None:
    """The addresses that each pair of inputs shares, and their share of each.

    \b
    Example:
      seamline ranges compare blocklists/
    """
    from seamline.cli.job import start_job
    from seamline.destinations.base import Catalogue, Output
    from seamline.pipelines.ranges import compare as comparing
    from seamline.pipelines.ranges.reading.finding import files_of, find_inputs
    from seamline.pipelines.ranges.reading.inputs import RangeLists

    found = find_inputs(inputs)
    if len(found) < 2:
        raise UsageError("compare needs two inputs or more")
    catalogue = Catalogue(dict.fromkeys(TABLE_FORMS, "pairs"))
    with start_job(files_of(found), catalogue, output, engine, _demand(found, False)) as job:
        table = comparing.compare(RangeLists(job.engine, found, lists))
        job.deliver(
            [Output("pairs", job.engine.spread([table]), lambda rows: rows, lambda: table.schema)], {}
        )
