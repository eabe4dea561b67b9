"""The options of the alert rules, which `seamline traffic` and `seamline monitor` share."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from seamline.cli.options import shared
from seamline.options import AlertOptions, parse_share
from seamline.options.alerts import Slow


def pairs(convert: Callable[[str], Any]) -> Callable[..., Any]:
    def parse(_: click.Context, option: click.Parameter, texts: Sequence[str]) -> tuple[tuple[str, Any], ...]:
        try:
            return tuple(
                (key.lower(), convert(value)) for key, value in (text.split("=", 1) for text in texts)
            )
        except ValueError:
            raise click.BadParameter(f"write it as {option.metavar}") from None

    return parse


def _slow(_: click.Context, __: click.Parameter, text: str | None) -> Slow | None:
    from seamline.conditions.slow import parse_slow

    return None if text is None else parse_slow(text)


alert_options = shared.group(
    "alerts",
    AlertOptions,
    click.option(
        "--window",
        type=shared.duration,
        default=AlertOptions.window,
        show_default=True,
        help="The time that each alert rule looks back over.",
    ),
    click.option(
        "--threshold",
        metavar="RATE",
        type=float,
        default=AlertOptions.threshold,
        envvar="ALERT_THRESHOLD",
        show_default=True,
        help="Alert above this many requests a second (or ALERT_THRESHOLD).",
    ),
    click.option(
        "--error-share",
        metavar="SHARE",
        callback=lambda _, __, text: parse_share(text),
        help="Alert when more than this share of hits is 5xx, such as 0.05 or 5%.",
    ),
    click.option(
        "--error-min-hits",
        metavar="N",
        default=AlertOptions.error_min_hits,
        show_default=True,
        help="The hits that a window needs for --error-share or --slow to apply.",
    ),
    click.option(
        "--slow",
        metavar="pN=TIME",
        callback=_slow,
        help="Alert when a percentile of the latency is over a time, such as p95=1s.",
    ),
    click.option(
        "--spike",
        metavar="FACTOR",
        type=float,
        help="Alert above this many times the rate of the hour before.",
    ),
    click.option("--floor", metavar="RATE", type=float, help="Alert below this many requests a second."),
    click.option(
        "--per",
        multiple=True,
        metavar="FIELD=RATE",
        callback=pairs(float),
        help="A threshold for each value of a field, such as client, subnet or route. Repeats.",
    ),
    click.option(
        "--for",
        "hold",
        type=shared.duration,
        default=0,
        help="Fire only once a rule has been broken for this long.",
    ),
)
