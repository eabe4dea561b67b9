"""`seamline generate`: seeded test data of any size."""

import re
from collections.abc import Sequence
from typing import Any

import click

from seamline.cli.options.shared import Decorator, engine_options, group
from seamline.options import COMPRESSIONS, EngineOptions, OutputOptions
from seamline.pipelines.generate.options import (
    ENTRIES,
    FAMILIES,
    SHAPES,
    LogSample,
    RangeSample,
    Sample,
    TrafficSample,
)


def _parse_count(_: click.Context, __: click.Parameter, text: str) -> int:
    count = re.fullmatch(r"(?i)(\d+)([kmg]?)", text.replace("_", ""))
    if not count:
        raise click.BadParameter(f"{text!r} is not a count such as 5000, 20k or 3M")
    return int(int(count[1]) * 1000 ** " kmg".index(count[2].lower() or " "))


def _option(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, show_default=True, **settings)


def _sample_options(kind: type[Sample], rows: str, *more: Decorator) -> Decorator:
    return group(
        "sample",
        kind,
        _option(
            "-n", "--count", default="10k", metavar="N", callback=_parse_count, help=f"Number of {rows}."
        ),
        _option("--seed", default=0, help="The same seed and options give the same bytes."),
        *more,
    )


def _output_options(forms: Sequence[str]) -> Decorator:
    to = click.option("--to", multiple=True, metavar="DEST", help="A file or DIR/. Default: standard output.")
    form = click.option(
        "--format",
        type=click.Choice(forms, case_sensitive=False),
        help=f"Default: by the extension of --to, else {forms[0]}.",
    )
    return group("output", OutputOptions, *([form, to] if len(forms) > 1 else [to]))


@click.group()
def generate() -> None:
    """Make seeded test data of any size.

    \b
    Examples:
      seamline generate ranges -n 20M --to ranges.txt
      seamline generate logs -n 1M --files 8 --to logs/
      seamline generate traffic | seamline traffic
    """


@generate.command()
@_sample_options(
    RangeSample,
    "entries",
    _option("--family", type=click.Choice(FAMILIES), default="4", help="mixed is one quarter IPv6."),
    _option("--entries", type=click.Choice(ENTRIES), default="pairs", help="What each line holds."),
    _option(
        "--shape",
        type=click.Choice(SHAPES),
        default="realistic",
        help="realistic is skewed like published lists; giant puts one range over all the others; "
        "narrow stays in one /16; copies repeats one range.",
    ),
    click.option("--labels", default=0, metavar="N", help="Write a table with this many distinct labels."),
)
@_output_options(["text", "csv", "jsonl", "parquet"])
@engine_options
def ranges(sample: RangeSample, output: OutputOptions, engine: EngineOptions) -> None:
    """A list of address ranges, in no order.

    \b
    Examples:
      seamline generate ranges -n 1M --family mixed --entries cidrs --to list.txt.gz
      seamline generate ranges -n 50k --labels 200 --to networks.csv
      seamline generate ranges -n 5M --entries addresses --seed 1 --to addresses.txt
    """
    _write(sample, output, engine)


@generate.command()
@_sample_options(
    LogSample,
    "records in all files together",
    _option("--files", default=1, help="Number of servers. More than one needs --to DIR/."),
    _option(
        "--multi-line", default=0.0, metavar="SHARE", help="Share of records with a stack trace, 0 to 1."
    ),
    click.option("--shuffled", is_flag=True, help="Put each file's records out of order."),
    click.option("--compress", type=click.Choice(COMPRESSIONS), help="Compress each of several files."),
)
@_output_options(["text"])
@engine_options
def logs(sample: LogSample, output: OutputOptions, engine: EngineOptions) -> None:
    """Application logs, one file for each server. A record is about 120 bytes.

    \b
    Examples:
      seamline generate logs -n 40M --files 64 --to logs/
      seamline generate logs --multi-line 0.05 --shuffled --to app.log.gz
    """
    _write(sample, output, engine)


@generate.command()
@_sample_options(
    TrafficSample, "hits", _option("--rate", default=4.0, help="Mean requests a second, apart from bursts.")
)
@_output_options(["combined", "csv", "jsonl"])
@engine_options
def traffic(sample: TrafficSample, output: OutputOptions, engine: EngineOptions) -> None:
    """An access log. Three minutes in, and four times a day, 203.0.113.0/24 sends a burst.

    \b
    Examples:
      seamline generate traffic | seamline traffic
      seamline generate traffic -n 30M --rate 300 --to access.jsonl
    """
    _write(sample, output, engine)


def _write(sample: Sample, output: OutputOptions, engine: EngineOptions) -> None:
    from seamline.cli.caller import caller
    from seamline.pipelines.generate.run import run

    run(sample, caller(output, engine))
