"""Options that several range commands share."""

from collections.abc import Callable
from typing import Any

import click

from seamline.cli.options import shared
from seamline.pipelines.ranges.options import FormOptions

family = click.option("--family", type=click.Choice(["4", "6"]), help="Keep only IPv4, or only IPv6.")
template = click.option(
    "--template",
    metavar="TEXT",
    help="Write this line for each range, or with {cidr} for each block. It also knows {first}, {last}, "
    "{family} and {label}; {{ is a brace.",
)
_input_format = click.option(
    "--input-format", metavar="NAME", help="Read the lists in this format. Default: found for each file."
)
_explain = click.option("--explain", is_flag=True, help="Say how each input was read, with an example.")


def stacked(*options: shared.Decorator) -> shared.Decorator:
    """Several options as one, in the order of the help."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def reading(*more: shared.Decorator) -> shared.Decorator:
    return stacked(shared.list_options(*more, _input_format, _explain), shared.skip)


def forms(*options: shared.Decorator) -> shared.Decorator:
    return shared.group("forms", FormOptions.of, *options)
