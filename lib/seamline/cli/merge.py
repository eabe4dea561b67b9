"""`seamline merge`."""

import os
import sys

import click

from seamline.cli import shared
from seamline.errors import notes
from seamline.options import EngineOptions, OutputOptions, TimeOptions

_FORMS = ("text", "jsonl", "csv", "parquet")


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
@shared.output_options(_FORMS)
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
    from seamline.cli.job import start_job
    from seamline.destinations.base import Catalogue
    from seamline.pipelines.merge.cuts import DEMAND
    from seamline.pipelines.merge.pipeline import index_files, merge_files
    from seamline.pipelines.merge.rendering.outputs import TABLE, log_records
    from seamline.pipelines.merge.rendering.remarks import explain, warn
    from seamline.sources.finding import find_sources, hold_pipes, once_each

    sources = once_each(find_sources(inputs))
    catalogue = Catalogue(dict.fromkeys(_FORMS, TABLE), [TABLE])
    with start_job(sources, catalogue, output, engine, DEMAND) as job:
        index = index_files(job.engine, hold_pipes(job.engine, sources), times)
        for log in index.logs if explaining else ():
            notes.info(explain(log, times))
        warn(index, times)
        numbered = any(getattr(destination, "form", None) != "text" for destination in job.destinations)
        slices = merge_files(job.engine, index, times.bounds, numbered)
        coloured = not output.to and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        records = log_records(slices, [source.name for source in sources], show_source, coloured)
        counts = {"files": len(sources), "records": sum(log.records for log in index.logs)}
        job.deliver([records], counts)
