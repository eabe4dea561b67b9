"""Who is behind each alert: the values that rose most, and those that were biggest as it fired."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from seamline.fields import NONE
from seamline.kernels.columns import ranked_texts
from seamline.kernels.text import Ints
from seamline.pipelines.traffic.alerts.episodes import Episodes, Views
from seamline.pipelines.traffic.alerts.sliding import Changes, Stays, window_leaders
from seamline.pipelines.traffic.alerts.tracker import FIRING
from seamline.pipelines.traffic.cube import AS_TEXT
from seamline.pipelines.traffic.tables import SCHEMAS, TOPS

SUSPECTS = ("network", "subnet", "client", "section", "route", "agent")  # in the order of `causes`
MOST_NAMED = 5
LONGEST_NAME = 200
_TOTAL = "total"  # a kind whose one name has every hit
_KIND = pl.Enum([_TOTAL, *SUSPECTS])
_LEAST_PART = 4  # a cause makes up a quarter of the rise or more
_AT_FIRING, _AT_PEAK = "at_firing", "at_peak"
_TEXTS_SCHEMA = pl.Schema({"episode": pl.Int64, "list": pl.String, "text": pl.String})


@dataclass(frozen=True)
class Culprits:
    """Three steps, between which a batch run brings together each name's rows, and then each episode's."""

    episodes: Episodes
    top: int

    def stays(self, cube: pl.DataFrame, suspects: Sequence[str]) -> Iterator[pl.DataFrame]:
        """`name, first, end, hits, kind`: a name has those hits in each of a run of windows.

        The total comes with the first of all suspects.
        """
        kinds = [_TOTAL, *suspects] if SUSPECTS[0] in suspects else suspects
        for rows in self.episodes.counted(cube):
            for kind in kinds if rows.height else ():
                name = pl.lit(_TOTAL) if kind == _TOTAL else pl.col(kind)
                named = rows.lazy().select("first", "end", "hits", name=name).filter(pl.col("name") != "")
                summed = named.group_by("name", "first", "end", maintain_order=True).agg(pl.sum("hits"))
                narrow = pl.col("first", "end").cast(pl.UInt32)  # there may be several stays a hit
                if (stays := summed.with_columns(AS_TEXT, narrow, kind=pl.lit(kind, _KIND)).collect()).height:
                    yield stays

    def leaders(self, stays: pl.DataFrame, among: range) -> Iterator[pl.DataFrame]:
        """`episode, name, hits, kind, list`, for the leaders among these names in some of the episodes."""
        for (kind,), some in stays.group_by("kind"):
            ordered, names = ranked_texts(some["name"])
            for list_name, found in self._lists(str(kind), some, names, among):
                leading = ordered.gather(found.names) + ""  # a copy, which frees the others
                rows = pl.DataFrame({"episode": found.windows, "name": leading, "hits": found.hits})
                yield rows.with_columns(kind=pl.lit(kind), list=pl.lit(list_name))

    def texts(self, leaders: pl.DataFrame) -> pl.DataFrame:
        """`episode, list, text`, from the leaders of all the names in some episodes."""
        kind, name, hits = pl.col("kind"), pl.col("name").str.slice(0, LONGEST_NAME), pl.col("hits")
        ordered = leaders.sort("hits", "name", descending=[True, False])
        is_top = pl.col("list").is_in(list(TOPS.values()))
        entry = pl.format("{} ({})", name, hits).head(min(self.top, MOST_NAMED))
        tops = ordered.filter(is_top).group_by("episode", "list").agg(text=entry.str.join(", "))

        risen = ordered.filter(~is_top).unique(["episode", "list", "kind"], keep="first")
        total = (hits * (kind == _TOTAL)).sum().over("episode", "list")
        is_absent = (kind == "client") & (name == NONE)  # as in a log that has no clients
        named = risen.filter(kind != _TOTAL, hits * _LEAST_PART >= total, ~is_absent)
        signs = pl.Series(self.episodes.signs[named["episode"].to_numpy()]).replace_strict({1: "+", -1: "-"})
        entries = named.with_columns(sign=signs.cast(pl.String)).sort(kind.cast(pl.Enum(SUSPECTS)))
        cause = pl.format("{} {} ({}{})", kind, name, "sign", hits)
        return pl.concat([tops, entries.group_by("episode", "list").agg(text=cause.str.join(", "))])

    def added_to(self, alerts: pl.DataFrame, texts: Sequence[pl.DataFrame]) -> pl.DataFrame:
        """The alerts as rows of their table."""
        numbered = self.episodes.rows.select("rule", "scope", "fired", episode=pl.int_range(pl.len()))
        alerts = alerts.join(numbered, ["rule", "scope", "fired"], "left", maintain_order="left")
        found = pl.concat([pl.DataFrame(schema=_TEXTS_SCHEMA), *texts])

        def text(list_name: str) -> pl.Expr:
            own = found.filter(list=list_name)
            return pl.col("episode").replace_strict(
                own["episode"], own["text"], default="", return_dtype=pl.String
            )

        is_firing = pl.when(pl.col("state") == FIRING)
        tops = {column: is_firing.then(text(column)) for column in TOPS.values()}
        causes = is_firing.then(text(_AT_FIRING)).otherwise(text(_AT_PEAK))
        return alerts.with_columns(causes=causes, **tops).select(list(SCHEMAS["alerts"]))

    def _lists(
        self, kind: str, stays: pl.DataFrame, names: Ints, among: range
    ) -> Iterator[tuple[str, Changes]]:
        """What rose most is what leads in one window's stays less those of another."""
        firsts, ends = (self._episodes_before(stays[edge], among) for edge in ("first", "end"))
        hits = stays["hits"].to_numpy()
        if kind in TOPS:
            fired = Stays(names, firsts.fired, ends.fired, hits)
            yield TOPS[kind], window_leaders(fired, min(self.top, MOST_NAMED))
        before = self._signed(Stays(names, firsts.before, ends.before, -hits))
        for list_name, first, end in (
            (_AT_FIRING, firsts.fired, ends.fired),
            (_AT_PEAK, firsts.peak, ends.peak),
        ):
            after = self._signed(Stays(names, first, end, hits))
            yield list_name, window_leaders(Stays(*map(np.concatenate, zip(before, after, strict=True))), 1)

    def _episodes_before(self, windows: pl.Series, among: range) -> Views:
        numbers = windows.to_numpy()
        return Views(*(passed[numbers].clip(among.start, among.stop) for passed in self.episodes.passed))

    def _signed(self, stays: Stays) -> Stays:
        """Under a floor, what fell counts as having risen."""
        return stays._replace(hits=stays.hits * self.episodes.signs.take(stays.firsts, mode="clip"))


def with_culprits(
    alerts: pl.DataFrame, cubes: Collection[pl.DataFrame], window: int, top: int
) -> pl.DataFrame:
    """For cubes in memory, which have all the hits of the alerts' windows."""
    if alerts.is_empty():
        return pl.DataFrame(schema=SCHEMAS["alerts"])
    culprits = Culprits(Episodes(alerts, window), top)
    everywhere = range(culprits.episodes.rows.height)
    # Each frame of stays has all the hits of its names, under one rule.
    stays = culprits.stays(pl.concat(cubes), SUSPECTS)
    leaders = [some for own in stays for some in culprits.leaders(own, everywhere)]
    return culprits.added_to(alerts, [culprits.texts(pl.concat(leaders))] if leaders else [])
