"""`seamline merge`."""

import click

from seamline.cli import shared
from seamline.options import EngineOptions, OutputOptions, TimeOptions
from seamline.pipelines.merge.options import FORMS, MergeOptions


@click.command()
@shared.inputs
@shared.time_options(
    click.option(
        "--time-field",
        metavar="NAME|NUMBER",
        help="The JSON key, logfmt key or column that holds the stamp. Default: found for each file.",
    ),
    click.option(
        "--year",
        type=int,
        help="The year of each file's first line, for stamps with none. Default: by its modification time.",
    ),
)
@click.option("--source", "show_source", is_flag=True, help="Put the file's name before each line.")
@click.option(
    "--explain",
    "explaining",
    is_flag=True,
    help="Show each file's layout, zone, year, and first and last instant, on standard error.",
)
@shared.output_options(FORMS)
@shared.engine_options
def merge(
    inputs: tuple[str, ...],
    times: TimeOptions,
    show_source: bool,
    explaining: bool,
    output: OutputOptions,
    engine: EngineOptions,
) -> None:
    """Merge logs into one, in time order.

    A record is a stamped line and the unstamped lines after it, so stack traces stay whole. Inputs need
    not be sorted or share a layout, and every byte comes out once.

    \b
    Examples:
      seamline merge logs/ --to incident.log.gz
      seamline merge 'web*/app.log*' db.log --zone 'db*=America/New_York' --source
      seamline merge logs/ --since 2024-03-01T10:00Z --until 2024-03-01T10:05Z --format jsonl
      seamline merge logs/ --explain > /dev/null
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.merge.run import run

    run(inputs, MergeOptions(times, show_source, explaining), caller(output, engine))
