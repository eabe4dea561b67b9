"""Fills the page's template.

Text from logs and lists is escaped, and never reaches a script as code or data. Should that fail, the page's
content security policy still allows nothing but its own style and scripts.
"""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib import resources
from string import Template
from typing import NamedTuple

from seamline.options import TrafficOptions
from seamline.pipelines.traffic.reading.accounting import account
from seamline.pipelines.traffic.rendering.page import cards, lists, markup
from seamline.pipelines.traffic.rendering.page.charts import chart_data, usual_view
from seamline.pipelines.traffic.rendering.page.survey import Survey

_MOST_INPUTS = 3
_SCRIPTS = ("uPlot.iife.min.js", "charts.js", "page.js")


class Facts(NamedTuple):
    """What the page says of the run."""

    options: TrafficOptions
    span: tuple[int, int]  # the earliest and latest second
    counts: Mapping[str, int]
    inputs: Sequence[str]


def document(survey: Survey, facts: Facts) -> bytes:
    options, span, counts, inputs = facts
    has_hits = not survey.buckets.is_empty()
    data = chart_data(survey, options, *span) if has_hits else None
    style = _asset("uPlot.min.css") + _asset("page.css")
    script = f"/*\n{_asset('uPlot.LICENSE')}\n*/\n" + "\n".join(map(_asset, _SCRIPTS))
    named, more = (
        inputs[:_MOST_INPUTS],
        f" and {len(inputs) - _MOST_INPUTS:,} more" * (len(inputs) > _MOST_INPUTS),
    )
    conditions = " and ".join(f"<code>{markup.text(one)}</code>" for one in options.where)
    period = _period(survey, *span) if has_hits else "No hits"
    page = Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; base-uri 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        data=json.dumps(data, separators=(",", ":")),
        title=", ".join(map(markup.plain, named)) + more,
        inputs=", ".join(map(markup.text, named)) + more,
        period=period + f", where {conditions}" * bool(conditions),
        figures=_figures(survey),
        cards=cards.cards(survey.incidents, options.alerts.window),
        left_out=cards.left_out(survey.incidents),
        rules=cards.rules_in_force(options.alerts, survey.lacking if has_hits else ()),
        step=markup.duration(survey.grid.step) + ", finer at the worst incidents" * bool(survey.grid.finer),
        lists=lists.sections(survey.lists, survey.answers, survey.lacking),
        counts=account(counts),
    )
    return page.encode(errors="backslashreplace")


def _period(survey: Survey, first: int, last: int) -> str:
    view = usual_view(survey, first, last)
    strays = f", and {markup.counted(view.strays, 'more hit')} far outside that time" * bool(view.strays)
    return f"{markup.time(view.first)} to {markup.time(view.last)}{strays}"


def _figures(survey: Survey) -> str:
    whole, lacking, incidents = survey.whole, survey.lacking, survey.incidents
    figures = {"Incidents": f"{incidents.total:,}"}
    if firing := [rank for rank, one in enumerate(incidents.listed, 1) if one.is_firing]:
        figures["Incidents"] += (
            f' <a class="firing" href="#incident-{firing[0]}">{len(firing)} still firing</a>'
        )
    figures["Hits"] = f"{whole['hits']:,}"
    if whole["hits"]:
        figures["Busiest second"] = f"{max(survey.buckets['busiest']):,}"
    if "client" not in lacking:
        figures["Clients"] = f"{survey.clients:,}"
    if "bytes" not in lacking:
        figures["Sent"] = markup.size(whole["bytes"])
    if "status" not in lacking:
        figures["5xx"] = markup.share(whole["errors"], whole["hits"])
    if "latency" not in lacking:
        figures["Latency p95"] = markup.latency(whole["p95"])
    return markup.terms(figures)


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text("utf-8")


def _hash(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
