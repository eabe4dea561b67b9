"""The page's top lists. Each is a question for the machinery of `top`, and a table of its answer."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from seamline.kernels.text import Array
from seamline.pipelines.traffic.grouping.groups import Grouping
from seamline.pipelines.traffic.grouping.leaders import Leaders, Question
from seamline.pipelines.traffic.query import Condition
from seamline.pipelines.traffic.reading.hits import Hits, Reading
from seamline.pipelines.traffic.rendering.page import markup

_MOST_ROWS = 100
_HITS_FOR_P95 = 20  # with fewer, it is just the slowest hit
_NOT_FOUND = 404
_HEADINGS = {"hits": "Hits", "errors": "5xx", "bytes": "Sent", "status": "Status", "p50": "p50", "p95": "p95"}
_SOURCES = {"errors": "status", "p50": "latency", "p95": "latency"}  # the field that a column rests on


class TopList(NamedTuple):
    title: str
    question: Question
    columns: tuple[str, ...] = ("hits", "errors", "bytes")
    remark: str = ""


def top_lists(reading: Reading, all_hits: int) -> dict[str, TopList]:
    """By the id of its section."""

    def most(*by: str, is_timed: bool = False, where: Condition | None = None) -> Question:
        grouping = Grouping(by, is_timed=is_timed, where=where)
        return Question(grouping, top=min(reading.options.top, _MOST_ROWS), is_named=True)

    routes, least = most("route", is_timed=True), min(_HITS_FOR_P95, all_hits // 100 + 1)
    slowest = routes._replace(sort="p95", least_hits=least)
    failing = most("path", "status", where=_is_failing)
    lists = {
        "routes": TopList("Top routes", routes, ("hits", "errors", "p95")),
        "slow": TopList("Slow routes", slowest, ("hits", "p50", "p95"), f"with {least}+ hits" * (least > 1)),
        "failing": TopList("Failing paths", failing, ("status", "hits"), "5xx"),
        "missing": TopList("Missing paths", most("path", where=_is_missing), ("hits",), "404"),
        "clients": TopList("Top clients", most("client")),
    }
    if reading.lists.networks is not None:
        lists["networks"] = TopList("Top networks", most("network"))
    lists |= {f"by-{name}": TopList(f"By {markup.text(name)}", most(name)) for name in reading.options.added}
    return lists | {
        f"{name}s": TopList(f"Top {name}s", most(name)) for name in ("bot", "referrer", "section")
    }


def _is_failing(hits: Hits) -> Array:
    failed: Array = hits.numbers["status"] // 100 == 5
    return failed


def _is_missing(hits: Hits) -> Array:
    missing: Array = hits.numbers["status"] == _NOT_FOUND
    return missing


def sections(
    lists: Mapping[str, TopList], answers: Mapping[Question, Leaders], lacking: Collection[str]
) -> str:
    """`lacking` names the fields that no hit has."""
    return "".join(
        _section(name, one, answers[one.question], lacking)
        for name, one in lists.items()
        if one.question in answers
    )


def _section(name: str, kind: TopList, answer: Leaders, lacking: Collection[str]) -> str:
    field, sort = kind.question.grouping.by[0], kind.question.sort
    rows = answer.rows.drop_nulls(sort).to_dicts()
    if not rows:
        return ""
    columns = [column for column in kind.columns if _SOURCES.get(column, column) not in lacking]
    body = "".join(
        f'<tr><th scope="row">{markup.text(str(row[field]))}'
        f'<progress aria-hidden="true" max="{rows[0][sort] or 1}" value="{row[sort]}"></progress></th>'
        f"{''.join(f'<td>{_cell(row, column)}</td>' for column in columns)}</tr>"
        for row in rows
    )
    head = f"<th>{markup.text(field[0].upper() + field[1:])}</th>"
    head += "".join(f"<th>{_HEADINGS[column]}</th>" for column in columns)
    remarks = [kind.remark, f"{len(rows):,} of {answer.groups:,}" * (answer.groups > len(rows))]
    title = f"<h2>{kind.title} <small>{', '.join(filter(None, remarks))}</small></h2>"
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<section class="panel" id="{name}">{title}{table}</section>'


def _cell(row: Mapping[str, Any], column: str) -> str:
    if column == "errors":
        return markup.share(row["errors"], row["hits"])
    if column == "bytes":
        return markup.size(row["bytes"])
    return markup.latency(row[column]) if _SOURCES.get(column) == "latency" else f"{row[column]:,}"
