"""The traffic report as one HTML page that works offline.

Text from logs and lists reaches the page only through `_text`, and never reaches a script. Should that
fail, the page's content security policy still allows nothing but its own style and scripts.
"""

import base64
import hashlib
import html
import json
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib import resources
from string import Template
from typing import Any, NamedTuple

import polars as pl

from seamline.destinations.base import Form
from seamline.errors import inert
from seamline.options import DAY, TrafficOptions
from seamline.pipelines.traffic.alerts.rules import ERRORS, FLOOR, TRAFFIC
from seamline.pipelines.traffic.reading.accounting import account
from seamline.pipelines.traffic.rendering.page_charts import chart_data, usual_view
from seamline.pipelines.traffic.rendering.page_summary import RANKED, PageSummary, combine, summarise

_OPEN_CARDS, _MOST_CARDS, _MOST_INPUTS, _LONGEST_TEXT = 6, 500, 3, 200
_TITLES = {TRAFFIC: "High traffic", ERRORS: "Server errors", FLOOR: "Low traffic"}
_EXTREMES = {ERRORS: ("Peak", "errors"), FLOOR: ("Fewest", "hits")}
_UNITS = ((DAY, "d"), (3600, "h"), (60, "min"), (1, "s"))


class Facts(NamedTuple):
    """What the page shows besides its cubes."""

    options: TrafficOptions
    alerts: pl.DataFrame
    span: tuple[int, int]  # the earliest and latest second
    counts: dict[str, int]
    inputs: list[str]


def page_form(facts: Facts) -> Form:
    """The items are cubes."""
    return Form(summarise, finish=partial(_page, facts))


def _page(facts: Facts, summaries: list[PageSummary]) -> bytes:
    options, alerts, (first, last), counts, inputs = facts
    summary, episodes = combine(summaries), _episodes(alerts)
    data, period = None, "No hits"
    if summary.buckets.height:
        shaded = episodes.select("at", pl.col("until").fill_null(pl.max_horizontal("at", last + 1))).rows()
        data = chart_data(summary, options.alerts, shaded, first, last)
        period = _period(summary, first, last)
    style = _asset("uPlot.min.css") + _asset("page.css")
    script = f"/*\n{_asset('uPlot.LICENSE')}\n*/\n{_asset('uPlot.iife.min.js')}{_asset('page.js')}"
    more_inputs = f" and {len(inputs) - _MOST_INPUTS:,} more" if len(inputs) > _MOST_INPUTS else ""
    page = Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; base-uri 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        data=json.dumps(data, separators=(",", ":")),
        inputs=", ".join(map(_text, inputs[:_MOST_INPUTS])) + more_inputs,
        period=period,
        figures=_figures(summary, episodes),
        step=_duration(summary.step),
        cards=_cards(episodes, options.alerts.window),
        rankings="".join(_ranking(key, summary.totals[key], options.top) for key in RANKED),
        counts=_text(account(counts)),
    )
    return page.encode(errors="backslashreplace")


def _episodes(alerts: pl.DataFrame) -> pl.DataFrame:
    """A row for each firing, with `until`, `duration` and `peak` from its recovery if it had one."""
    ordered = alerts.with_columns(pl.col("at").dt.epoch("s")).sort("at", "rule", "scope", maintain_order=True)
    following = pl.col("at", "duration", "peak").shift(-1).over("rule", "scope")
    paired = ordered.with_columns(following.name.prefix("next_")).filter(pl.col("state") == "firing")
    return paired.with_columns(until="next_at", duration="next_duration", peak="next_peak")


def _period(summary: PageSummary, first: int, last: int) -> str:
    start, end, strays = usual_view(summary)
    period = f"{_time(max(start, first))} to {_time(min(end + summary.step - 1, last))}"
    if not strays:
        return period
    return f"{period}, and {strays:,} more {'hit' if strays == 1 else 'hits'} far outside that time"


def _figures(summary: PageSummary, episodes: pl.DataFrame) -> str:
    hits, errors, size = (int(summary.buckets[name].sum()) for name in ("hits", "5xx", "bytes"))
    figures = {
        "Hits": f"{hits:,}",
        "Busiest second": f"{max(summary.buckets['busiest'], default=0):,}",
        "Clients": f"{summary.totals['client'].height:,}",
        "Sent": _size(size),
        "5xx": _share(errors, hits),
        "Alerts": f"{episodes.height:,}",
    }
    return "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures.items())


def _cards(episodes: pl.DataFrame, window: int) -> str:
    if episodes.is_empty():
        return '<p class="panel quiet">No alert fired.</p>'
    # A flood of per-client alerts must not push out those on the whole traffic.
    shown = episodes.sort(pl.col("scope") != "", maintain_order=True).head(_MOST_CARDS)
    cards = [_card(episode, window) for episode in shown.sort("at", "rule", "scope").iter_rows(named=True)]
    text = f'<div class="cards">{"".join(cards[:_OPEN_CARDS])}</div>'
    if folded := cards[_OPEN_CARDS:]:
        text += f"<details><summary>{len(folded):,} more</summary>"
        text += f'<div class="cards">{"".join(folded)}</div></details>'
    if left_out := episodes.height - shown.height:
        text += f'<p class="quiet">{left_out:,} more are left out; <code>--table alerts</code> has all.</p>'
    return text


def _card(episode: dict[str, Any], window: int) -> str:
    start, end = episode["at"], episode["until"]
    facts = {"Fired": f"{_time(start)}, with {episode['hits']:,} hits in {window:,} s"}
    if episode["errors"]:
        facts["Fired"] += f" ({_share(episode['errors'], episode['hits'])} 5xx)"
    if end is not None:
        facts["Recovered"] = _time(end)
    if episode["peak"] is not None:
        extreme, unit = _EXTREMES.get(episode["rule"], ("Peak", "hits"))
        facts[extreme] = f"{episode['peak']:,} {unit} in {window:,} s"
    for key in RANKED:
        if top := episode[f"top_{key}s"]:
            facts[f"{key.title()}s"] = _text(top, 5 * _LONGEST_TEXT)
    title = _TITLES.get(episode["rule"], f"Busy {_text(episode['rule'])}")
    scope = f" <code>{_text(episode['scope'])}</code>" if episode["scope"] else ""
    state = (
        '<span class="firing">still firing</span>'
        if end is None
        else f"<span>{_duration(end - start)}</span>"
    )
    rows = "".join(f"<dt>{name}</dt><dd>{value}</dd>" for name, value in facts.items())
    zoom = (
        f'<button data-from="{start - window}" data-to="{"" if end is None else end}">Show in chart</button>'
    )
    header = f"<header><h3>{title}{scope}</h3>{state}{zoom}</header>"
    return f'<article class="panel">{header}<dl>{rows}</dl></article>'


def _ranking(key: str, totals: pl.DataFrame, top: int) -> str:
    if not (totals["name"] != "").any():
        return ""
    whole = int(totals["hits"].sum())
    leaders = totals.sort("hits", "name", descending=[True, False]).head(top)
    rows = "".join(
        f"<tr><th>{_text(name) or '<i>none</i>'}<progress max={whole} value={hits}></progress></th>"
        f"<td>{hits:,}</td><td>{_share(errors, hits)}</td><td>{_size(size)}</td></tr>"
        for name, hits, errors, size in leaders.select("name", "hits", "errors", "bytes").rows()
    )
    count = f" <small>{leaders.height:,} of {totals.height:,}</small>" if totals.height > top else ""
    head = f"<tr><th>{key.title()}</th><th>Hits</th><th>5xx</th><th>Sent</th></tr>"
    table = f"<table><thead>{head}</thead><tbody>{rows}</tbody></table>"
    return f'<section class="panel" id="{key}s"><h2>Top {key}s{count}</h2>{table}</section>'


def _text(stranger: str, limit: int = _LONGEST_TEXT) -> str:
    return html.escape(inert(stranger[:limit]) + "…" * (len(stranger) > limit))


def _time(second: int) -> str:
    return f"<time>{datetime.fromtimestamp(0, UTC) + timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}</time>"


def _duration(seconds: int) -> str:
    words = []
    for length, unit in _UNITS:
        count, seconds = divmod(seconds, length)
        words += [f"{count:,} {unit}"] if count else []
    return " ".join(words[:2]) or "0 s"


def _size(count: int) -> str:
    power = (len(str(count)) - 1) // 3
    return f"{count / 1000**power:.1f} {' kMGTPE'[power]}B" if power else f"{count} B"


def _share(part: int, whole: int) -> str:
    return "0%" if not part else "&lt;0.1%" if part * 1000 < whole else f"{part / whole:.1%}"


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("page_assets", name).read_text("utf-8")


def _hash(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
