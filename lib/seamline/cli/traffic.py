"""`seamline traffic`."""

import contextlib
from collections.abc import Sequence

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
from seamline.options import TABLES, EngineOptions, ListOptions, OutputOptions, TrafficOptions

_TABLE_FORMS = ("csv", "jsonl", "parquet")


@click.command()
@shared.inputs
@traffic_options
@table_option
@shared.output_options(["text", *_TABLE_FORMS, "html"])
@rejects_option
@fail_on_alert_option
@shared.engine_options
def traffic(
    inputs: Sequence[str],
    options: TrafficOptions,
    names: ListNames,
    lists: ListOptions,
    table: str | None,
    output: OutputOptions,
    rejects: str | None,
    fail_on_alert: bool,
    engine: EngineOptions,
) -> int:
    """Reports and alerts over stored access logs.

    \b
    Examples:
      seamline traffic access.log
      seamline traffic logs/ --networks cloud.json --label region --to report.html
      seamline traffic access.log --error-share 5% --per client=2 --table alerts
      seamline traffic access.log --log-format '%h %t "%r" %>s %b' --table clients
    """
    from seamline.cli.job import start_job
    from seamline.destinations.base import Catalogue
    from seamline.destinations.choice import choose_destinations
    from seamline.engines.choice import Demand
    from seamline.pipelines.traffic.pipeline import Traffic, plan_reading
    from seamline.pipelines.traffic.reading.accounting import counts_of, report_lines
    from seamline.pipelines.traffic.reading.reader import parse_files
    from seamline.sources.finding import find_sources, hold_pipes, once_each

    if table and output.format in ("text", "html"):
        raise UsageError(f"--table goes with {', '.join(_TABLE_FORMS)}, not {output.format}")
    if rejects in (output.to or ("-",)):
        raise UsageError("--rejects needs a file of its own")
    forms = dict.fromkeys(_TABLE_FORMS, table or "reports") | {"html": "page"}
    catalogue = Catalogue(forms if table else {"text": "text"} | forms, TABLES)
    sources, list_inputs = once_each(find_sources(inputs)), names.find(lists)
    files = [*sources, *list_inputs.files]
    keepers = (
        choose_destinations(OutputOptions((rejects,), "text"), Catalogue({"text": "rejects"}), files)
        if rejects
        else []
    )

    fired = False
    with start_job(files, catalogue, output, engine, Demand()) as job, contextlib.ExitStack() as stack:
        for keeper in keepers:
            stack.callback(keeper.close)
            keeper.open(job.run)
            job.destinations.append(keeper)
        wanted = [name for name in ("text", *TABLES, "page", "rejects") if job.wants(name)]
        needed = [*wanted, "alerts"] if fail_on_alert else wanted
        reading = plan_reading(options, list_inputs.load(job.engine), needed)
        parsed = parse_files(job.engine, hold_pipes(job.engine, sources), reading)
        result = Traffic.fold(job.engine, parsed, reading, needed)
        fired = fail_on_alert and not result.alerts.is_empty()
        read = [source.name for source in sources]
        job.deliver([result.output(name, read) for name in wanted], counts_of(result.tallies))
        report_lines(result.tallies, read, reading)
    return ALERT_FIRED if fired else 0
