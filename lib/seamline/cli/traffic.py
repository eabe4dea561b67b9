"""`seamline traffic`."""

from collections.abc import Sequence

import click

from seamline.cli.options import shared
from seamline.cli.options.traffic import (
    ALERT_FIRED,
    ListNames,
    fail_on_alert_option,
    max_rejects_option,
    rejects_option,
    traffic_options,
)
from seamline.options import (
    HITS_TABLE,
    TABLE_FORMS,
    TABLES,
    EngineOptions,
    ListOptions,
    OutputOptions,
    TrafficOptions,
)
from seamline.options.alerts import RANGE_FORMS


@click.command()
@shared.inputs
@shared.skip
@traffic_options
@click.option(
    "--table",
    type=click.Choice([*TABLES, HITS_TABLE], case_sensitive=False),
    help="Write one table, by default as CSV. Default for table formats: reports, or in DIR/ all but hits.",
)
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
    from seamline.pipelines.traffic.inputs import LogRequest
    from seamline.pipelines.traffic.run import TrafficRequest, run

    logs = LogRequest(inputs, options, names.find(lists), skip, max_rejects)
    request = TrafficRequest(logs, table, rejects, fail_on_alert)
    return ALERT_FIRED if run(request, caller(output, engine)).fails else 0
