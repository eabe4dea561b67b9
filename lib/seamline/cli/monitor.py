"""`seamline monitor`."""

import signal

import click

from seamline.cli.options import shared
from seamline.cli.options.config import config_option
from seamline.cli.options.traffic import (
    ALERT_FIRED,
    ListNames,
    fail_on_alert_option,
    rejects_option,
    table_option,
    traffic_options,
)
from seamline.options import EngineOptions, ListOptions, OutputOptions, TrafficOptions
from seamline.pipelines.monitor.options import FORMS, MonitorOptions


@click.command()
@shared.inputs
@config_option
@shared.skip
@shared.group(
    "live",
    MonitorOptions,
    click.option(
        "-f",
        "--follow",
        is_flag=True,
        help="Follow the INPUTs as they grow and rotate. Quote a glob to get new files too.",
    ),
    click.option("--from-start", is_flag=True, help="Read followed files from their start, not their end."),
    click.option(
        "--lateness",
        type=shared.duration,
        default=MonitorOptions.lateness,
        show_default=True,
        help="How long an interval waits for late lines.",
    ),
    click.option(
        "--state", metavar="PATH", help="Resume from the place kept in this file (on Spark, folder)."
    ),
    click.option(
        "--webhook",
        "webhooks",
        metavar="URL",
        multiple=True,
        envvar="SEAMLINE_WEBHOOK",
        help="Post each alert as JSON (or SEAMLINE_WEBHOOK). Repeats.",
    ),
    click.option(
        "--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics, by default on 127.0.0.1."
    ),
)
@traffic_options
@table_option
@shared.output_options(FORMS)
@rejects_option
@fail_on_alert_option
@click.option(
    "--engine",
    type=click.Choice(["auto", "local", "spark"], case_sensitive=False),
    help="spark reads a folder or kafka://HOST:PORT/TOPIC by Structured Streaming. Default: in-process.",
)
@click.option("--master", metavar="URL", help="Spark master; implies --engine spark.")
@shared.debug
def monitor(
    inputs: tuple[str, ...],
    skip: tuple[str, ...],
    live: MonitorOptions,
    options: TrafficOptions,
    names: ListNames,
    lists: ListOptions,
    table: str | None,
    output: OutputOptions,
    rejects: str | None,
    fail_on_alert: bool,
    engine: str | None,
    master: str | None,
) -> int:
    """Reports and alerts as things happen.

    On a terminal it shows a live view; --format text prints plain lines there too. Files that --to names
    are appended to.

    \b
    Examples:
      tail -F access.log | seamline monitor
      seamline monitor --follow 'logs/*.log' --networks offices.csv --per client=5
      seamline monitor --follow access.log --state monitor.state --to mysql://user@host/db
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.monitor.run import MonitorRequest, run
    from seamline.pipelines.traffic.alerts.tracker import FIRING

    where = EngineOptions("spark" if master else engine or "local", master)
    stream = inputs[0] if where.engine == "spark" else None
    found = names.find(lists)
    request = MonitorRequest(inputs, options, live, found, skip, table, rejects, fail_on_alert, stream)
    stop, has_fired = _Stop(), False
    with run(request, caller(output, where), stop.is_asked) as updates, stop:
        for update in updates:
            has_fired |= FIRING in update.alerts["state"]
    return ALERT_FIRED if fail_on_alert and has_fired else 0


class _Stop:
    """The first Ctrl-C or SIGTERM asks the monitor to stop, and a second one acts as usual."""

    received = False

    def is_asked(self) -> bool:
        return self.received

    def __enter__(self) -> None:
        self.usual = {
            number: signal.signal(number, self._receive) for number in (signal.SIGINT, signal.SIGTERM)
        }

    def __exit__(self, *_: object) -> None:
        for number, handler in self.usual.items():
            signal.signal(number, handler)

    def _receive(self, *_: object) -> None:
        self.received = True
        self.__exit__()
