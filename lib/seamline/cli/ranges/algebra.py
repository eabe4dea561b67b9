"""The range commands whose result is a list."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from seamline.cli.options import shared
from seamline.cli.ranges import options
from seamline.errors import UsageError
from seamline.options import EngineOptions, Operation, OutputOptions
from seamline.pipelines.ranges.options import DEFAULT_NAME, FORMS, RangeOptions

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
_maxelem = click.option(
    "--maxelem",
    metavar="N",
    type=click.IntRange(1),
    help="The size of the sets in ipset output, which must be that of any sets that they replace. "
    "Default: ipset's own 65536, or 67108864 if the result needs more.",
)
_max_entries = click.option(
    "--max-entries",
    metavar="N",
    type=click.IntRange(1),
    help="Cover the result with at most N CIDR blocks, adding the fewest addresses and none of --minus.",
)
_count_by = click.option(
    "--count-by",
    type=click.Choice(["range", "input"]),
    default="range",
    show_default=True,
    help="With input, each file counts once however many of its ranges cover an address.",
)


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


_writing = options.stacked(
    options.forms(options.family, options.template, _maxelem),
    shared.output_options(FORMS),
    _name,
    _no_store_input,
    shared.engine_options,
)


def _operation(command: Callable[..., Any]) -> click.Command:
    decorate = options.stacked(shared.inputs, options.reading(_set), _max_entries, _writing)
    return click.command(cls=_Operation)(decorate(command))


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


@click.command()
@shared.inputs
@options.reading(shared.label)
@_writing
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
    output: OutputOptions,
    engine: EngineOptions,
    minus: tuple[str, ...] = (),
    **asked: Any,
) -> None:
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.run import run

    run(inputs, minus, RangeOptions(operation, **asked), caller(output, engine))


COMMANDS = [exclusive, union, overlaps, intersect, subtract, flatten]
