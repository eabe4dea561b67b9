"""Listing and dropping the datasets of a database."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from seamline.databases.holdings import StoredRun
from seamline.destinations.registry import database_holdings
from seamline.errors import SeamlineError, UsageError, excerpt, notes
from seamline.options.values import parse_duration


class Dataset(NamedTuple):
    """What one kind of job has stored under one name."""

    dataset: str
    job: str
    # "published"; "live" if a monitor writes to it, or was killed; "stopped" if all its monitors have ended.
    state: str
    rows: int | None  # in all its tables; None if a monitor wrote some
    updated: datetime  # when a run last finished, or a live one began


def list_datasets(url: str) -> list[Dataset]:
    return list(_datasets(database_holdings(url).runs()))


def drop_datasets(
    url: str, names: Collection[str], older_than: str | timedelta | None, dry_run: bool
) -> list[Dataset]:
    if bool(names) == (older_than is not None):
        raise UsageError("give either the names of the datasets to drop, or --older-than")
    age = None if older_than is None else _parse_age(older_than)
    holdings = database_holdings(url)
    datasets = _datasets(holdings.runs())
    chosen = _named(holdings.name, datasets, names) if age is None else _older(datasets, age)
    if chosen and not dry_run:
        # By their keys, so that a run that has been published since the listing stays.
        holdings.hide({run.key for dataset in chosen for run in datasets[dataset]})
        try:
            holdings.sweep()
        except SeamlineError as error:
            raise SeamlineError(
                f"{error}; the datasets are dropped, and a later run frees their room"
            ) from error
    return chosen


def _parse_age(value: str | timedelta) -> int:
    """90 may mean days and 6m months. Read as seconds and minutes, they would drop nearly everything."""
    if not isinstance(value, timedelta) and not re.search(r"(?i)[\d ](s|min|h|d)$", str(value).strip()):
        raise UsageError(f"--older-than takes a number with d, h, min or s, such as 90d, not {value!r}")
    return parse_duration(value)


def _datasets(runs: Iterable[StoredRun]) -> dict[Dataset, list[StoredRun]]:
    """Each with its runs, oldest first."""
    groups = defaultdict(list)
    for run in runs:
        groups[run.dataset, run.job].append(run)
    described = [(_describe(group), group) for group in groups.values()]
    return dict(sorted(described, key=lambda pair: (pair[0].updated, pair[0].dataset, pair[0].job)))


def _describe(runs: Sequence[StoredRun]) -> Dataset:
    updated = max(run.finished or run.started for run in runs)
    if any(run.is_live for run in runs):
        state = "stopped" if all(run.finished for run in runs) else "live"
        return Dataset(runs[0].dataset, runs[0].job, state, None, updated)
    rows = sum(table["rows"] for run in runs for table in run.contents.values())
    return Dataset(runs[0].dataset, runs[0].job, "published", rows, updated)


def _named(store: str, datasets: Collection[Dataset], names: Collection[str]) -> list[Dataset]:
    wanted = set(names)
    if unknown := wanted - {found.dataset for found in datasets}:
        listed = ", ".join(map(excerpt, sorted(unknown)))
        raise SeamlineError(f"{store}: no dataset is named {listed}, so nothing was dropped")
    return [found for found in datasets if found.dataset in wanted]


def _older(datasets: Collection[Dataset], seconds: int) -> list[Dataset]:
    now = datetime.now(UTC)
    old = [found for found in datasets if (now - found.updated).total_seconds() > seconds]
    for found in old:
        if found.state == "live":
            notes.warning(f"kept {found.dataset}, since a monitor may still write to it; drop it by name")
    return [found for found in old if found.state != "live"]
