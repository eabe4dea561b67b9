"""`seamline ranges`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from seamline.cli import shared
from seamline.errors import UsageError
from seamline.options import EngineOptions, ListOptions, Operation, OutputOptions
from seamline.pipelines.ranges.options import DEFAULT_NAME, FORMS, TABLE_FORMS, LookupOptions, RangeOptions

_no_store_input = click.option(
    "--no-store-input", is_flag=True, help="Do not copy the input ranges to databases."
)
_set = click.option(
    "--set", "set_column", metavar="COLUMN", help="Solve each value of this column on its own."
)
_name = click.option(
    "--name",
    default=DEFAULT_NAME,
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
    for decorate in (
        shared.engine_options,
        _no_store_input,
        _name,
        shared.output_options(FORMS),
        shared.skip,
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
@shared.skip
@shared.output_options(FORMS)
@_name
@_no_store_input
@shared.engine_options
def flatten(**job: Any) -> None:
    """Disjoint labelled ranges; the narrowest wins.

    \b
    Example:
      seamline ranges flatten cloud-ranges.json --label region --format csv
    """
    _run(Operation("flatten"), **job)


def _run(
    operation: Operation,
    inputs: tuple[str, ...],
    lists: ListOptions,
    skip: tuple[str, ...],
    output: OutputOptions,
    name: str,
    no_store_input: bool,
    engine: EngineOptions,
    minus: tuple[str, ...] = (),
) -> None:
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.run import run

    run(inputs, minus, RangeOptions(operation, lists, name, no_store_input, skip), caller(output, engine))


@ranges.command()
@click.argument("addresses", type=click.Path(readable=False), default="-")
@click.option(
    "--networks", metavar="INPUT", multiple=True, required=True, help="The labelled ranges. Repeats."
)
@click.option(
    "--column", metavar="NAME|NUMBER", help="The column of ADDRESSES to look up. Default: found in the file."
)
@shared.list_options(shared.label)
@shared.skip
@shared.output_options(TABLE_FORMS)
@shared.engine_options
def lookup(
    addresses: str,
    networks: tuple[str, ...],
    column: str | None,
    lists: ListOptions,
    skip: tuple[str, ...],
    output: OutputOptions,
    engine: EngineOptions,
) -> None:
    """Label each address with the narrowest range that holds it.

    \b
    Example:
      seamline ranges lookup clients.txt --networks offices.csv --networks cloud-ranges.json
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.run import run_lookup

    run_lookup([addresses], networks, LookupOptions(lists, column, skip=skip), caller(output, engine))


@ranges.command()
@shared.inputs
@shared.list_options()
@shared.skip
@shared.output_options(TABLE_FORMS)
@shared.engine_options
def compare(
    inputs: tuple[str, ...],
    lists: ListOptions,
    skip: tuple[str, ...],
    output: OutputOptions,
    engine: EngineOptions,
) -> None:
    """The addresses that each pair of inputs shares, and their share of each.

    \b
    Example:
      seamline ranges compare blocklists/
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.run import run_compare

    run_compare(inputs, lists, skip, caller(output, engine))
