"""Alerts over a partitioned time line: test the windows, and name the culprits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from seamline.engines.base import Engine, Parts
from seamline.kernels.text import Ints
from seamline.options import AlertOptions
from seamline.pipelines.traffic.alerts.culprits import SUSPECTS, Culprits, with_culprits
from seamline.pipelines.traffic.alerts.episodes import Episodes
from seamline.pipelines.traffic.alerts.rereading import Reread, Rereader
from seamline.pipelines.traffic.alerts.rules import COUNTS_SCHEMA, count_seconds, rule_columns, without_quiet
from seamline.pipelines.traffic.alerts.windows import STATES_SCHEMA, Tests, window_states
from seamline.pipelines.traffic.cube import Stretch
from seamline.pipelines.traffic.cuts import PARTITION_ROWS, Dealt, deal, deal_by_hash, gather

_STRETCHES_PER_PART = 4
_LEADER_PARTS = 3  # for each partition of stays, since every episode may have leaders in all of those


def find_states(
    engine: Engine, stretches: Parts[Stretch], partitions: int, rules: AlertOptions, tests: Tests
) -> pl.DataFrame:
    """The rows of `window_states`. `partitions` is about how many stretches there are."""
    # Kept, because the windows read them three times.
    kept, _ = _counts(stretches, partitions // _STRETCHES_PER_PART + 1, rules).keep(lambda _: None)
    states = engine.rows(window_states(kept.frame(COUNTS_SCHEMA), rules, tests)).collect()
    return pl.concat([pl.DataFrame(schema=STATES_SCHEMA), *states])


def _counts(stretches: Parts[Stretch], count: int, rules: AlertOptions) -> Parts[pl.DataFrame]:
    """A stretch keeps every scope near its edges, so each scope's counts then meet to be thinned again."""
    dimensions = rule_columns(rules)
    counts = stretches.map(lambda stretch: count_seconds(stretch.cube(dimensions), rules, whole_stretch=True))
    if not rules.per:
        return counts
    by_scope = counts.flat_map(lambda rows: deal_by_hash(rows, "scope", count)).shuffle(count)
    return by_scope.transform(gather).map(lambda rows: without_quiet(rows, rules))


def name_culprits(engine: Engine, alerts: pl.DataFrame, rereader: Rereader) -> pl.DataFrame:
    """Each name's hits in an episode meet in one partition, and then that episode's leaders do."""
    options = rereader.reading.options
    if alerts.is_empty():
        return with_culprits(alerts, [], options.alerts.window, options.top)
    culprits = Culprits(Episodes(alerts, options.alerts.window), options.top)
    blocks = _Blocks(culprits.episodes)

    def stays_of(some: Reread) -> _Suspects:
        stays = [rows for name, cube in some.cubes.items() for rows in culprits.stays(cube, [name])]
        return _Suspects(stays, some.digest)

    stays = rereader.cubes(culprits.episodes, SUSPECTS).map(stays_of)
    kept, summaries = stays.keep(lambda some: (some.digest, blocks.weigh(some.stays)))
    rereader.check(culprits.episodes, [digest for digest, _ in summaries])
    homes = blocks.homes(engine, [weights for _, weights in summaries])
    count = int(homes.starts[-1] + homes.widths[-1])

    def lead(part: int, dealt: Iterator[Dealt]) -> Iterator[pl.DataFrame]:
        home = int(np.searchsorted(homes.starts, part, "right")) - 1
        own = range(*np.searchsorted(homes.of_episode, [home, home + 1]))
        yield pl.concat(culprits.leaders(pl.concat([block.rows for block in dealt]), own))

    leaders = (
        kept.flat_map(lambda some: _deal_stays(some.stays, blocks, homes)).shuffle(count).transform(lead)
    )
    if (homes.widths > 1).any():
        finer = count * _LEADER_PARTS
        by_episode = leaders.flat_map(lambda some: deal(some, (some["episode"] % finer).to_numpy()))
        leaders = by_episode.shuffle(finer).transform(gather)
    return culprits.added_to(alerts, leaders.map(culprits.texts).collect())


@dataclass(frozen=True)
class _Suspects:
    stays: list[pl.DataFrame]
    digest: int

    @property
    def nbytes(self) -> int:
        return sum(int(stays.estimated_size()) + 32 * stays.height for stays in self.stays)


class _Homes(NamedTuple):
    """A home is a run of episodes, whose names are spread over a run of partitions."""

    of_episode: Ints
    starts: Ints
    widths: Ints


class _Blocks:
    """The episodes of a series that fire within one window's length share a block, and so a home.

    So a hit goes to four homes at most, and an episode gets more partitions only as its block has more names.
    """

    def __init__(self, episodes: Episodes) -> None:
        block = pl.struct("series", pl.col("fired") // episodes.window).rle_id().cast(pl.Int64)
        self.of_episode: Ints = episodes.rows.select(block).to_series().to_numpy()
        self._lowest, self._highest = np.min(episodes.passed, axis=0), np.max(episodes.passed, axis=0) - 1

    def reach(self, stays: pl.DataFrame, groups: Ints) -> tuple[Ints, Ints]:
        """Each stay's row, once for each group of episodes that it may count in, and that group."""
        firsts = groups[self._lowest[stays["first"].to_numpy()]]
        counts = groups[self._highest[stays["end"].to_numpy()]] - firsts + 1
        rows = np.repeat(np.arange(stays.height), counts)
        return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts - firsts)[rows]

    def weigh(self, stays: Iterable[pl.DataFrame]) -> tuple[Ints, Ints]:
        """The blocks that some stays reach, and how many reach each."""
        reached = [self.reach(some, self.of_episode)[1] for some in stays]
        counts = np.bincount(np.concatenate([self.of_episode[:0], *reached]))
        return np.flatnonzero(counts), counts[counts > 0]

    def homes(self, engine: Engine, weighed: Iterable[tuple[Ints, Ints]]) -> _Homes:
        weights = np.zeros(self.of_episode[-1] + 1, np.int64)
        for blocks, counts in weighed:
            weights[blocks] += counts
        share = engine.portion(int(weights.sum()), PARTITION_ROWS)
        _, of_block = np.unique((np.cumsum(weights) - weights) // share, return_inverse=True)
        widths = np.maximum(np.bincount(of_block, weights).astype(np.int64) // share, 1)
        return _Homes(of_block[self.of_episode], np.cumsum(widths) - widths, widths)


def _deal_stays(frames: list[pl.DataFrame], blocks: _Blocks, homes: _Homes) -> Iterator[tuple[int, Dealt]]:
    if frames:
        stays = pl.concat(frames)
        rows, home = blocks.reach(stays, homes.of_episode)
        hashes = (stays["name"].hash() // 2).cast(pl.Int64).to_numpy()
        yield from deal(stays[rows], homes.starts[home] + hashes[rows] % homes.widths[home])
