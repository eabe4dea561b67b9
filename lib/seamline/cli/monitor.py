"""`seamline monitor`."""

import glob
import os
from dataclasses import replace
from fnmatch import fnmatch
from typing import TYPE_CHECKING

import click

from seamline.cli import shared
from seamline.cli.traffic_options import (
    ALERT_FIRED,
    ListNames,
    fail_on_alert_option,
    rejects_option,
    table_option,
    traffic_options,
)
from seamline.errors import UsageError
from seamline.options import COMPRESSIONS, TABLES, ListOptions, MonitorOptions, OutputOptions, TrafficOptions

if TYPE_CHECKING:
    from seamline.pipelines.monitor.session import Outlets
    from seamline.sources.files import Source

FORMS = ("text", "csv", "jsonl")


@click.command()
@click.argument("inputs", nargs=-1, metavar="[INPUT]...", type=click.Path(readable=False))
@click.option(
    "-f",
    "--follow",
    is_flag=True,
    help="Follow the INPUTs as they grow and rotate. Quote a glob to get new files too.",
)
@shared.group(
    "live",
    MonitorOptions,
    click.option("--from-start", is_flag=True, help="Read followed files from their start, not their end."),
    click.option(
        "--lateness",
        type=shared.duration,
        default=MonitorOptions.lateness,
        show_default=True,
        help="How long an interval waits for late lines.",
    ),
    click.option("--state", metavar="FILE", help="Remember the place in this file, and resume from it."),
    click.option(
        "--webhook",
        "webhooks",
        metavar="URL",
        multiple=True,
        envvar="SEAMLINE_WEBHOOK",
        help="Post each alert as JSON (or SEAMLINE_WEBHOOK). Repeats.",
    ),
)
@traffic_options
@table_option
@shared.output_options(FORMS)
@rejects_option
@fail_on_alert_option
@click.option(
    "--engine", type=click.Choice(["auto", "local"]), expose_value=False, help="It always runs in-process."
)
@shared.debug
def monitor(
    inputs: tuple[str, ...],
    follow: bool,
    live: MonitorOptions,
    options: TrafficOptions,
    names: ListNames,
    lists: ListOptions,
    table: str | None,
    output: OutputOptions,
    rejects: str | None,
    fail_on_alert: bool,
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
    from seamline.cli.runs import describe_run
    from seamline.engines.local import LocalEngine
    from seamline.pipelines.monitor.session import Watch
    from seamline.sources.files import is_uri
    from seamline.sources.finding import find_sources, once_each

    if follow and (not inputs or any(name == "-" or is_uri(name) for name in inputs)):
        raise UsageError("--follow needs local files, folders or globs")
    if live.state and not follow:
        raise UsageError("--state needs --follow; add --from-start to read what the files hold already")
    sources = [] if follow else once_each(find_sources(inputs or ["-"]))
    list_inputs = names.find(lists)
    outlets = _outlets(output, table, rejects, fail_on_alert, [*sources, *list_inputs.files])
    for path in [path for path, _, _ in outlets.printouts if path != "-"] + [rejects, live.state]:
        if follow and path and any(_covers(pattern, path) for pattern in inputs):
            raise UsageError(f"{path} would be followed as an input; put it somewhere else")
    run = describe_run(sources, output)
    for url in live.webhooks:
        run.command = run.command.replace(url, "***")
    with LocalEngine() as engine:
        loaded = list_inputs.load(engine)
    live = replace(live, view=not output.format, keeps_dataset=not output.dataset)
    session = Watch(options, live, loaded, outlets, run)
    session.watch(sources, inputs if follow else ())
    return ALERT_FIRED if fail_on_alert and session.has_fired else 0


def _outlets(
    output: OutputOptions, table: str | None, rejects: str | None, needs_alerts: bool, files: list["Source"]
) -> "Outlets":
    from seamline.destinations.base import Catalogue
    from seamline.destinations.choice import DATABASES, choose_destinations
    from seamline.destinations.files import Stream
    from seamline.pipelines.monitor.session import Outlets
    from seamline.sources.files import is_uri

    if table and output.format == "text":
        raise UsageError("--table goes with csv or jsonl, not text")
    databases = [name for name in output.to if name.startswith(DATABASES)]
    paths = [name for name in output.to if name not in databases] or ["-"]
    catalogue = Catalogue(dict.fromkeys(FORMS[bool(table) :], ""))
    printouts = []
    for path, chosen in zip(
        paths, choose_destinations(replace(output, to=tuple(paths)), catalogue, files), strict=True
    ):
        if not isinstance(chosen, Stream) or is_uri(path) or path.rpartition(".")[2] in COMPRESSIONS:
            raise UsageError(f"{chosen.name}: the monitor appends to plain local files only")
        printouts.append(
            (path, chosen.form, [table] if table else TABLES[:1] if chosen.form == "csv" else TABLES)
        )
    if rejects:
        # This refuses a file that is an input.
        choose_destinations(OutputOptions((rejects,), "text"), Catalogue({"text": ""}), files)
    return Outlets(printouts, databases, rejects, needs_alerts)


def _covers(pattern: str, path: str) -> bool:
    pattern, path = os.path.abspath(pattern), os.path.abspath(path)
    if os.path.isdir(pattern):
        pattern = os.path.join(glob.escape(pattern), "**")
    return path == pattern or (
        fnmatch(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))
    )
