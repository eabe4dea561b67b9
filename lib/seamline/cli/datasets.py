"""`seamline datasets`: what a database holds, and how to remove it."""

from collections.abc import Sequence

import click

from seamline.databases.datasets import Dataset, drop_datasets, list_datasets
from seamline.errors import inert, notes

_format = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "csv", "jsonl"], case_sensitive=False),
    default="text",
    show_default=True,
    help="How to print the datasets.",
)


@click.group()
def datasets() -> None:
    """List and drop what is stored in MySQL or Elasticsearch.

    \b
    Examples:
      seamline datasets list mysql://me@db.example/logs
      seamline datasets drop elasticsearch://localhost/seamline --older-than 90d
    """


@datasets.command("list")
@click.argument("url")
@_format
def list_command(url: str, form: str) -> None:
    """The datasets at URL, oldest first, with a line for each kind of job that has stored one.

    \b
    Examples:
      seamline datasets list mysql://me@db.example/logs
      seamline datasets list elasticsearch://localhost/seamline --format jsonl
    """
    found = list_datasets(url)
    _print(found, form)
    if not found:
        notes.info("no datasets")


@datasets.command()
@click.argument("url")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--older-than", metavar="AGE", help="Drop those last written longer ago than this, as in 90d.")
@click.option("--dry-run", is_flag=True, help="Only print what would be dropped.")
@_format
def drop(url: str, names: tuple[str, ...], older_than: str | None, dry_run: bool, form: str) -> None:
    """Delete datasets, by name or by age, and print them.

    \b
    Examples:
      seamline datasets drop mysql://me@db.example/logs 2024-03-01 2024-03-02
      seamline datasets drop elasticsearch://localhost/seamline --older-than 90d --dry-run
    """
    dropped = drop_datasets(url, names, older_than, dry_run)
    _print(dropped, form)
    notes.info(f"datasets {'that would be ' * dry_run}dropped: {len(dropped):,}")


def _print(found: Sequence[Dataset], form: str) -> None:
    if form == "text":
        click.echo(_as_text(found), nl=False)
        return
    import polars as pl

    from seamline.destinations.encode import csv_header, csv_rows, json_rows

    types = (pl.String(), pl.String(), pl.String(), pl.Int64(), pl.Datetime("us", "UTC"))
    table = pl.DataFrame(found, dict(zip(Dataset._fields, types, strict=True)), orient="row")
    click.echo(csv_header(table.schema) + csv_rows(table) if form == "csv" else json_rows(table), nl=False)


def _as_text(found: Sequence[Dataset]) -> str:
    """The name comes last, since it may be long."""
    lines = [("updated (UTC)", "job", "state", "rows", "dataset")] if found else []
    for one in found:
        rows = "" if one.rows is None else f"{one.rows:,}"
        lines.append((f"{one.updated:%Y-%m-%d %H:%M:%S}", one.job, one.state, rows, one.dataset))
    return "".join(inert("{:19}  {:7}  {:9}  {:>14}  {}".format(*line)) + "\n" for line in lines)
