"""Options that several commands share. Each group reaches a command as one dataclass."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import click

from seamline.options import (
    EngineOptions,
    ListOptions,
    OutputOptions,
    TimeOptions,
    parse_duration,
    parse_time,
)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def group(name: str, build: Callable[..., Any], *options: Decorator) -> Decorator:
    """Add options to a command, and pass it `build(**their values)` under one name."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def call(**values: Any) -> Any:
            return command(**{name: build(**{key: values.pop(key) for key in keys})}, **values)

        added = len(getattr(command, "__click_params__", []))
        for option in reversed(options):
            call = option(call)  # type: ignore[assignment]
        keys = [option.name for option in call.__click_params__[added:] if option.expose_value]  # type: ignore[attr-defined]
        return call

    return decorate


def parse_size(text: str | None) -> int | None:
    if text is None:
        return None
    size = re.fullmatch(r"(?i)(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", text)
    if not size:
        raise click.BadParameter(f"{text!r} is not a size such as 512M or 8G")
    return int(float(size[1]) * 1024 ** " kmgt".index(size[2].lower() or " "))


def duration(value: str | int) -> int:
    """Click shows this function's name as the option's kind of value."""
    return parse_duration(value)


inputs = click.argument(
    "inputs",
    nargs=-1,
    metavar="[INPUT]...",
    type=click.Path(readable=False),
    callback=lambda _, __, names: names or ("-",),
)
skip = click.option(
    "--skip", multiple=True, metavar="GLOB", help="Leave out these files of a folder or a bundle. Repeats."
)
debug = click.option(
    "--debug", is_flag=True, expose_value=False, help="Show a traceback on errors (or DEBUG=true)."
)

engine_options = group(
    "engine",
    EngineOptions,
    click.option(
        "--engine",
        type=click.Choice(["auto", "local", "spark"], case_sensitive=False),
        default="auto",
        envvar="SEAMLINE_ENGINE",
        help="auto runs in-process unless the job would not fit in memory (or SEAMLINE_ENGINE).",
    ),
    click.option("--master", metavar="URL", help="Spark master; implies --engine spark."),
    click.option(
        "--memory",
        metavar="SIZE",
        envvar="SEAMLINE_MEMORY",
        callback=lambda _, __, text: parse_size(text),
        help="Memory that an in-process run may use. Default: half of the machine's (or SEAMLINE_MEMORY).",
    ),
    debug,
)


def output_options(forms: Sequence[str]) -> Decorator:
    return group(
        "output",
        OutputOptions,
        click.option(
            "--format",
            type=click.Choice(forms, case_sensitive=False),
            help=f"Default: by the extension of --to, else {forms[0]}.",
        ),
        click.option(
            "--to",
            multiple=True,
            metavar="DEST",
            help="A file, DIR/, mysql://user@host:port/db or elasticsearch[+https]://host:port/prefix. "
            "Repeats. Default: standard output.",
        ),
        click.option(
            "--dataset",
            metavar="NAME",
            help="The result's name in a database. Default: from the command and its inputs.",
        ),
        click.option(
            "--connections",
            type=click.IntRange(1),
            default=8,
            show_default=True,
            help="Most tasks that write to a database at once.",
        ),
    )


def _time(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    return parse_time(text)


_TIME_OPTIONS = (
    click.option(
        "--since",
        metavar="TIME",
        callback=_time,
        help="Keep from this time on (ISO 8601, in UTC unless it has an offset; or 10m for ten minutes ago).",
    ),
    click.option("--until", metavar="TIME", callback=_time, help="Keep up to this time, exclusive."),
    click.option(
        "--zone",
        "zones",
        multiple=True,
        metavar="[GLOB=]NAME",
        help="Zone of stamps that have none. Repeats. Default: UTC.",
    ),
    click.option(
        "--time-format", metavar="STRFTIME", help="The stamp's layout. Default: found for each file."
    ),
)


def time_options(*more: Decorator) -> Decorator:
    return group("times", TimeOptions, *_TIME_OPTIONS, *more)


label = click.option(
    "--label",
    metavar="NAME|NUMBER",
    help="Column or JSON key that labels each range. Default: the format's own, else the file's name.",
)


def list_options(*more: Decorator) -> Decorator:
    return group(
        "lists",
        ListOptions,
        click.option(
            "--columns",
            metavar="FIRST[,LAST]",
            callback=lambda _, __, text: tuple(text.split(",")) if text else (),
            help="Names or numbers of the columns that hold the ranges. Default: found for each file.",
        ),
        click.option(
            "--skip-bad", is_flag=True, help="Go on past entries that do not parse, and report them."
        ),
        click.option("--allow-empty", is_flag=True, help="Accept lists that hold no range."),
        *more,
    )
