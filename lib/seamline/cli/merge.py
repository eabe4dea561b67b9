"""`seamline merge`."""

import click

from seamline.cli.options import shared
from seamline.options import EngineOptions, OutputOptions, TimeOptions
from seamline.pipelines.merge.options import FORMS, LEVELS, MergeOptions, Selection


@click.command()
@shared.inputs
@shared.skip
@shared.group(
    "selection",
    Selection,
    click.option(
        "--grep",
        multiple=True,
        metavar="REGEX",
        help="Keep the whole records that match. Repeats: any may match.",
    ),
    click.option("--grep-not", multiple=True, metavar="REGEX", help="Drop the records that match. Repeats."),
    click.option("-i", "--ignore-case", is_flag=True, help="Ignore case in --grep and --grep-not."),
    click.option(
        "--level",
        metavar="LEVEL",
        help=f"Keep this level and above ({', '.join(LEVELS[1:])}), and all of a file that has no levels.",
    ),
)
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
@click.option(
    "--shift",
    "shifts",
    multiple=True,
    metavar="[GLOB=]DURATION",
    help="Add this to the instants of files whose clock is off, as in 'db*=-40s'. Repeats.",
)
@click.option(
    "--input-format",
    metavar="NAME",
    help="A kind of file (text, json, logfmt, csv, cri, docker, mysql-slow, seamline) or a layout (iso, "
    "syslog, day-first, month-first, ...). Default: found for each file.",
)
@click.option("--source", "show_source", is_flag=True, help="Put the file's name before each line.")
@click.option(
    "--explain",
    "explaining",
    is_flag=True,
    help="Show each file's layout, zone, year, shift, span of time and first record, on standard error.",
)
@shared.output_options(FORMS)
@shared.engine_options
def merge(
    inputs: tuple[str, ...],
    skip: tuple[str, ...],
    selection: Selection,
    times: TimeOptions,
    shifts: tuple[str, ...],
    input_format: str | None,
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
      seamline merge bundle.tar.gz --level warn --since 10m
      seamline merge bundle.tar.gz --grep 'request=7f3a' --shift 'db*=-40s'
      seamline merge logs/ --to incident.log.gz
      seamline merge 'web*/app.log*' db.log --zone 'db*=America/New_York' --source
      seamline merge logs/ --since 2024-03-01T10:00Z --until 2024-03-01T10:05Z --format jsonl
      seamline merge logs/ --explain > /dev/null
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.merge.run import run

    options = MergeOptions(times, show_source, explaining, None, selection, shifts, input_format, skip)
    run(inputs, options, caller(output, engine))
