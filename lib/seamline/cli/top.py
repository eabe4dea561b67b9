"""`seamline top`."""

from collections.abc import Sequence

import click

from seamline.cli.options import shared
from seamline.cli.options.traffic import ListNames, max_rejects_option, reading_options
from seamline.fields import GROUPS
from seamline.options import TABLE_FORMS, EngineOptions, ListOptions, OutputOptions, TrafficOptions
from seamline.options.top import SORTS, SUMMARY_ROWS, TABLE_ROWS, TopOptions

_question_options = shared.group(
    "question",
    TopOptions,
    click.option(
        "--by",
        multiple=True,
        metavar="FIELD",
        help=f"Group by {', '.join(GROUPS)} or a field of --add. Repeats. Default: a summary.",
    ),
    click.option(
        "--sort",
        type=click.Choice(SORTS, case_sensitive=False),
        default=TopOptions.sort,
        show_default=True,
        help="The column that rows go by, falling.",
    ),
    click.option(
        "--top",
        metavar="N",
        type=int,
        help=f"Rows for each interval; 0 is all. Default: {TABLE_ROWS}, or {SUMMARY_ROWS} in the summary.",
    ),
    click.option("--interval", type=shared.duration, help="Rank each period of this length by itself."),
)


@click.command()
@shared.inputs
@shared.skip
@_question_options
@reading_options
@shared.output_options(["text", *TABLE_FORMS])
@max_rejects_option
@shared.engine_options
def top(
    inputs: Sequence[str],
    skip: Sequence[str],
    question: TopOptions,
    options: TrafficOptions,
    names: ListNames,
    lists: ListOptions,
    output: OutputOptions,
    max_rejects: float,
    engine: EngineOptions,
) -> None:
    """A summary of access logs, or their top paths, clients, bots or any other field.

    \b
    Examples:
      seamline top access.log
      seamline top access.log --by path --where status=404
      seamline top logs/ --by route --sort p95 --interval 1h --top 3
      seamline top access.log --add country=City.mmdb#country.iso_code --by country
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.top.run import run
    from seamline.pipelines.traffic.inputs import LogRequest

    run(LogRequest(inputs, options, names.find(lists), skip, max_rejects), question, caller(output, engine))
