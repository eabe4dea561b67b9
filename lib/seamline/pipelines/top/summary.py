"""A whole log on one screen. What the log does not carry is left out, and never shown as zero."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import zip_longest
from typing import NamedTuple

import polars as pl
from rich.cells import cell_len, set_cell_size

from seamline.fields import NONE
from seamline.pipelines.top.cells import GAP, SCREEN_WIDTH, cell
from seamline.pipelines.traffic.grouping.groups import Grouping
from seamline.pipelines.traffic.grouping.leaders import PERCENTILES, Question
from seamline.pipelines.traffic.tables import as_time

_HALF = SCREEN_WIDTH // 2
_CUT = "..."
_NOBODY = ("", NONE)


class _List(NamedTuple):
    title: str
    field: str
    sort: str = "hits"


_LISTS = {
    "path": _List("Paths", "path"),
    "failing": _List("Failing paths (5xx, and their share of the path's hits)", "path", "errors"),
    "client": _List("Clients", "client"),
    "bot": _List("Bots", "bot"),
    "referrer": _List("Referrers", "referrer"),
}


def summary_questions(rows: int) -> dict[str, Question]:
    """Each list asks for a row more, since the hits with no value are a group too."""
    questions = {"all": Question(Grouping(())), "status": Question(Grouping(("status",), is_timed=False))}
    for name, (_, field, sort) in _LISTS.items():
        questions[name] = Question(Grouping((field,), is_timed=False), sort, rows + 1)
    return questions


def summary_text(answers: Mapping[str, pl.DataFrame], span: tuple[int, int], rows: int) -> bytes:
    hits = answers["all"]["hits"].item()
    facts = {"Period": _period(*span), **_totals(answers["all"], answers["status"])}
    lists = {name: _listed(kind, answers[name], rows, hits) for name, kind in _LISTS.items()}
    blocks = [[f"{name:9}{fact}" for name, fact in facts.items()], lists["path"], lists["failing"]]
    blocks += [*_paired(lists["client"], lists["bot"]), lists["referrer"]]
    return "\n".join("".join(f"{_cut(line)}\n" for line in block) for block in blocks if block).encode()


def _period(first: int, last: int) -> str:
    times = pl.DataFrame({"start": [first, last]}).select(as_time("start")).select(cell("start"))
    length = timedelta(seconds=last - first)
    parts = zip((length.days, *divmod(length.seconds // 60, 60), length.seconds % 60), "dhms", strict=True)
    spelled = [f"{count}{unit}" for count, unit in parts if count][:2]
    return " to ".join(times["start"]) + f" ({' '.join(spelled)})" * bool(spelled)


def _totals(everything: pl.DataFrame, statuses: pl.DataFrame) -> dict[str, str]:
    totals = everything.row(0, named=True)
    texts = everything.select(map(cell, ["bytes", *PERCENTILES])).row(0, named=True)
    facts = {"Hits": f"{totals['hits']}" + f", {texts['bytes']} sent" * bool(totals["bytes"])}
    classes = dict(statuses.group_by(pl.col("status") // 100).agg(pl.sum("hits")).sort("status").iter_rows())
    if set(classes) != {0}:
        shares = {digit: _share(count, totals["hits"]) for digit, count in classes.items()}
        others = [f"{digit}xx {share}" for digit, share in shares.items() if 1 <= digit <= 5]
        facts["Errors"] = f"{totals['errors']} 5xx ({_share(totals['errors'], totals['hits'])})"
        facts["Status"] = ", ".join(others + [f"none {shares.get(0)}"] * (0 in shares))
    if totals["p50"] is not None:
        facts["Latency"] = ", ".join(f"{name} {texts[name]}" for name in PERCENTILES)
    return facts


def _listed(kind: _List, answer: pl.DataFrame, rows: int, all_hits: int) -> list[str]:
    found = answer.filter(~pl.col(kind.field).is_in(_NOBODY), pl.col(kind.sort) > 0).head(rows)
    if found.is_empty():
        return []
    width, lines = len(str(all_hits)), [kind.title]
    for name, hits, errors in found.select(cell(kind.field), "hits", "errors").iter_rows():
        count, whole = (errors, hits) if kind.sort == "errors" else (hits, all_hits)
        lines.append(f"{GAP}{count:{width}} {_share(count, whole):>6}{GAP}{name}")
    return lines


def _paired(left: list[str], right: list[str]) -> list[list[str]]:
    """Side by side, if both fit."""
    if not (left and right) or max(map(cell_len, left + right)) >= _HALF:
        return [left, right]
    pairs = zip_longest(left, right, fillvalue="")
    return [[(set_cell_size(one, _HALF) + other).rstrip() for one, other in pairs]]


def _cut(line: str) -> str:
    is_long = cell_len(line) > SCREEN_WIDTH
    return set_cell_size(line, SCREEN_WIDTH - len(_CUT)) + _CUT if is_long else line


def _share(part: int, whole: int) -> str:
    """Only none is 0%, and only all is 100%."""
    if part in (0, whole):
        return f"{100 * part // whole}%"
    percent = f"{100 * part / whole:.1f}%"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(percent, percent)
