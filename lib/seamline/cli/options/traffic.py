"""The options that `seamline top`, `traffic` and `monitor` share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from seamline.cli.options import shared
from seamline.cli.options.alerts import alert_options, pairs
from seamline.errors import UsageError
from seamline.fields import LOGGED
from seamline.options import (
    MAX_REJECTS,
    TABLES,
    AlertOptions,
    ListOptions,
    TimeOptions,
    TrafficOptions,
    parse_share,
)
from seamline.pipelines.traffic.recognising.patterns import compile_pattern

if TYPE_CHECKING:
    from seamline.pipelines.traffic.reading.lists import ListInputs

ALERT_FIRED = 3


@dataclass(frozen=True)
class ListNames:
    """The range lists named on the command line."""

    networks: tuple[str, ...]
    exclude: tuple[str, ...]
    trusted_proxies: tuple[str, ...]
    add: tuple[str, ...]

    @property
    def added(self) -> dict[str, list[str]]:
        """The inputs of each added field. A name that repeats has several."""
        inputs: dict[str, list[str]] = {}
        for name, _, given in (text.partition("=") for text in self.add):
            if not given:
                raise UsageError("write --add as NAME=LIST, as in country=City.mmdb#country.iso_code")
            inputs.setdefault(name, []).append(given)
        return inputs

    def find(self, options: ListOptions) -> "ListInputs":
        from seamline.pipelines.traffic.reading.lists import ListInputs

        return ListInputs.find(self.networks, self.exclude, self.trusted_proxies, options, self.added)


_hit_options = shared.group(
    "options",
    TrafficOptions,
    click.option(
        "--where",
        multiple=True,
        metavar="CONDITION",
        help="Keep only the hits that meet it, as in status=5xx, 'path~^/api' or 'latency>1s'. Repeats.",
    ),
    click.option(
        "--log-format",
        metavar="FORMAT",
        help="An nginx log_format or Apache LogFormat. Default: found for each file.",
    ),
    click.option("--input-format", metavar="NAME", help="The inputs' format. Default: found for each file."),
    click.option("--explain", is_flag=True, help="Say how each input was read, with one line's fields."),
    click.option(
        "--field",
        "fields",
        multiple=True,
        metavar="FIELD=NAME",
        callback=pairs(str),
        help=f"The CSV column or JSON key that holds a field: {', '.join(LOGGED)}. Repeats.",
    ),
)
_report_options = shared.group(
    "reports",
    dict,
    click.option(
        "--interval",
        type=shared.duration,
        default=TrafficOptions.interval,
        show_default=True,
        help="The time that each report covers.",
    ),
    click.option(
        "--top",
        metavar="N",
        default=TrafficOptions.top,
        show_default=True,
        help="The sections that a text report names.",
    ),
)
_list_names = shared.group(
    "names",
    ListNames,
    click.option(
        "--networks", multiple=True, metavar="LIST", help="Label each client from these ranges. Repeats."
    ),
    click.option(
        "--exclude", multiple=True, metavar="LIST", help="Leave out clients in these ranges. Repeats."
    ),
    click.option(
        "--trusted-proxies",
        multiple=True,
        metavar="LIST",
        help="Believe the forwarded-for field of peers in these ranges. Repeats.",
    ),
    click.option(
        "--add", multiple=True, metavar="NAME=LIST", help="Make a field of each client's label here. Repeats."
    ),
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Pass a command `options: TrafficOptions`, `names: ListNames` and `lists: ListOptions`."""

    @functools.wraps(command)
    def call(options: TrafficOptions, times: TimeOptions, **values: Any) -> Any:
        if options.log_format:
            compile_pattern(options.log_format)
        options = replace(options, times=times, added=tuple(values["names"].added))
        if options.where:
            from seamline.pipelines.traffic.reading.where import with_checked_conditions

            options = with_checked_conditions(options)
        return command(options=options, **values)

    return _hit_options(shared.time_options()(_list_names(shared.list_options(shared.label)(call))))


def traffic_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """As `reading_options`, with those of reports and alerts too."""

    @functools.wraps(command)
    def call(options: TrafficOptions, reports: dict[str, Any], alerts: AlertOptions, **values: Any) -> Any:
        if "network" in dict(alerts.per) and not values["names"].networks:
            raise UsageError("--per network needs --networks")
        return command(options=replace(options, alerts=alerts, **reports), **values)

    return _report_options(alert_options(reading_options(call)))


table_option = click.option(
    "--table",
    type=click.Choice(TABLES, case_sensitive=False),
    help="Write one table, by default as CSV. Default for csv, jsonl and parquet: reports.",
)
fail_on_alert_option = click.option(
    "--fail-on-alert", is_flag=True, help=f"Exit with {ALERT_FIRED} if any alert was firing."
)
max_rejects_option = click.option(
    "--max-rejects",
    metavar="SHARE",
    default=f"{MAX_REJECTS:.0%}",
    show_default=True,
    callback=lambda _, __, text: parse_share(text),
    help="Fail, and write nothing, if more than this share of the lines is rejected.",
)
rejects_option = click.option("--rejects", metavar="FILE", help="Keep each rejected line in this file.")
