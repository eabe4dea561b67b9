"""`seamline traffic`."""

from collections.abc import Sequence

import click

from seamline.cli import shared
from seamline.cli.traffic_options import (
    ALERT_FIRED,
    ListNames,
    fail_on_alert_option,
    max_rejects_option,
    rejects_option,
    table_option,
    traffic_options,
)
from seamline.options import TABLE_FORMS, EngineOptions, ListOptions, OutputOptions, TrafficOptions
from seamline.options.alerts import RANGE_FORMS


@click.command()
@shared.inputs
@shared.skip
@traffic_options
@table_option
@shared.output_options(["text", *TABLE_FORMS, "html", *RANGE_FORMS])
@rejects_option
@max_rejects_option
@fail_on_alert_option
@shared.engine_options
def traffic(
    inputs: Sequence[str],
    skip: Sequence[str],
    options: TrafficOptions,
    names: ListNames,
    lists: ListOptions,
    table: str | None,
    output: OutputOptions,
    rejects: str | None,
    max_rejects: float,
    fail_on_alert: bool,
    engine: EngineOptions,
) -> int:
    """Reports and alerts over stored access logs.

    \b
    Examples:
      seamline traffic access.log
      seamline traffic logs/ --networks cloud.json --label region --to report.html
      seamline traffic access.log --error-share 5% --per client=2 --table alerts
      seamline traffic access.log --where path=/login --per subnet=0.5 --to offenders.nft
      seamline traffic access.log --log-format '%h %t "%r" %>s %b' --table clients
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.traffic.run import TrafficRequest, run

    request = TrafficRequest(
        inputs, options, names.find(lists), skip, table, rejects, max_rejects, fail_on_alert
    )
    return ALERT_FIRED if run(request, caller(output, engine)).fails else 0
