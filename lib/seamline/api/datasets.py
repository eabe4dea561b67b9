"""The datasets in a database, from Python."""

from datetime import timedelta

from seamline.databases import datasets
from seamline.databases.datasets import Dataset


def list_datasets(url: str) -> list[Dataset]:
    """What a MySQL or Elasticsearch URL holds, oldest first.

    Each is a named tuple of `dataset`, `job`, `state`, `rows` and `updated`.
    """
    return datasets.list_datasets(url)


def drop_datasets(
    url: str, *names: str, older_than: str | timedelta | None = None, dry_run: bool = False
) -> list[Dataset]:
    """Delete the named datasets, or those that were last written longer ago than, say, "90d".

    Returns them as `list_datasets` does. With `dry_run` it only returns them.
    """
    return datasets.drop_datasets(url, names, older_than, dry_run)
