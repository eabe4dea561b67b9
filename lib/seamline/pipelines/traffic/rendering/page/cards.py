"""The page's incidents, and the rules that were in force."""

from collections.abc import Collection
from typing import Any

from seamline.options import AlertOptions
from seamline.pipelines.traffic.alerts.rules import ERRORS, FLOOR, SLOW, SPIKE, TRAFFIC
from seamline.pipelines.traffic.rendering.page import markup
from seamline.pipelines.traffic.rendering.page.incidents import Incident, Incidents
from seamline.pipelines.traffic.tables import TOPS

_TITLES = {
    TRAFFIC: "High traffic",
    ERRORS: "Server errors",
    FLOOR: "Low traffic",
    SLOW: "Slow responses",
    SPIKE: "Traffic spike",
}
_EXTREMES = {ERRORS: ("Peak", "error"), FLOOR: ("Fewest", "hit"), SLOW: ("Peak", "slow hit")}
_LONGEST_LIST = 7 * markup.LONGEST_TEXT  # of causes, or of top names

Alert = dict[str, Any]


def cards(incidents: Incidents, window: int) -> str:
    if not incidents.listed:
        return '<p class="panel quiet">No alert fired.</p>'
    return "".join(_card(rank, one, window) for rank, one in enumerate(incidents.listed, 1))


def left_out(incidents: Incidents) -> str:
    if not (count := incidents.unlisted.height):
        return ""
    lesser = markup.counted(count, "lesser incident")
    return f'<p class="quiet">Left out: {lesser}. <code>--table alerts</code> has every alert.</p>'


def rules_in_force(rules: AlertOptions, lacking: Collection[str]) -> str:
    """`lacking` names the fields that no hit has."""
    least = f"in {rules.error_min_hits:,} hits or more"
    stated = [(TRAFFIC, "", f"over {_rate(rules.threshold)}")]
    if rules.spike is not None:
        stated.append((SPIKE, "", f"over {rules.spike:g} times the rate of the hour before"))
    if rules.error_share is not None:
        stated.append((ERRORS, "status", f"over {rules.error_share * 100:g}% 5xx, {least}"))
    if rules.slow:
        limit = f"p{rules.slow.percentile:g} over {markup.latency(rules.slow.seconds)}"
        stated.append((SLOW, "latency", f"{limit}, {least}"))
    if rules.floor is not None:
        stated.append((FLOOR, "", f"under {_rate(rules.floor)}"))
    stated += [(name, name, f"over {_rate(rate)} for one {markup.text(name)}") for name, rate in rules.per]
    facts = {
        _title(rule): limit + f" <b>(not tested: the log has no {field})</b>" * (field in lacking)
        for rule, field, limit in stated
    }
    held = f", and had to hold for {markup.duration(rules.hold)}" * bool(rules.hold)
    timing = f"Each was tested every second on the last {_window(rules.window)}{held}."
    return f'<dl class="facts">{markup.terms(facts)}</dl><p class="quiet">{timing}</p>'


def _card(rank: int, incident: Incident, window: int) -> str:
    start, end, is_firing, rules, (worst, *others) = incident
    length = markup.duration(end - start)
    state = (
        f'<span class="firing">still firing, {length} so far</span>'
        if is_firing
        else f"<span>{length}</span>"
    )
    header = f'<header><b class="rank">{rank}</b><h3>{_name(worst)}</h3>{state}</header>'
    facts = _course(worst, window) | {"When": _times(start, end, is_firing)}
    if others:
        kinds = (_title(rule) + f"&nbsp;({count:,})" * (count > 1) for rule, count in rules.items())
        facts["Alerts"] = ", ".join(kinds)
    return (
        f'<article class="panel" id="incident-{rank}" tabindex="-1" data-from="{start}" data-to="{end}">'
        f'{header}<dl class="facts">{markup.terms(facts)}</dl>{_details(incident, window)}'
        '<button class="scripted">Show in chart</button></article>'
    )


def _details(incident: Incident, window: int) -> str:
    """The card has the worst alert's course. Who was biggest is told of that one alone."""
    worst, *others = incident.alerts
    tops = {
        f"Top {kind}s": markup.text(worst[column], _LONGEST_LIST)
        for kind, column in TOPS.items()
        if worst[column] and not worst[column].startswith("- (")
    }
    sections = [(worst, _firing(worst, window) | tops)]
    sections += [(alert, _course(alert, window) | _firing(alert, window)) for alert in others]
    body = "".join(
        f'<h4>{_name(one)}</h4><dl class="facts">{markup.terms(own)}</dl>' for one, own in sections
    )
    total = sum(incident.rules.values())
    if total == 1:
        return f"<details><summary>Details</summary>{body}</details>"
    label = f"The worst {len(sections)} of {total:,}" if total > len(sections) else f"All {total}"
    return f'<details class="several"><summary>{label} alerts</summary>{body}</details>'


def _course(alert: Alert, window: int) -> dict[str, str]:
    extreme, unit = _EXTREMES.get(alert["rule"], ("Peak", "hit"))
    causes = markup.text(alert["causes"], _LONGEST_LIST) if alert["causes"] else "<i>nothing stands out</i>"
    peak = f"{markup.counted(alert['peak'], unit)} in {_window(window)}" + " so far" * alert["is_firing"]
    return {"Causes": causes, extreme: peak}


def _firing(alert: Alert, window: int) -> dict[str, str]:
    fired = f"{markup.time(alert['at'])}, at {markup.counted(alert['hits'], 'hit')} in {_window(window)}"
    if alert["errors"]:
        fault = "slow" if alert["rule"] == SLOW else "5xx"
        fired += f" ({markup.share(alert['errors'], alert['hits'])}&nbsp;{fault})"
    ending = f"{markup.time(alert['until'])}, after {markup.duration(alert['until'] - alert['at'])}"
    return {"Fired": fired, "Still firing" if alert["is_firing"] else "Recovered": ending}


def _times(start: int, end: int, is_firing: bool) -> str:
    return f"since {markup.time(start)}" if is_firing else f"{markup.time(start)} to {markup.time(end)}"


def _name(alert: Alert) -> str:
    return _title(alert["rule"]) + f" <code>{markup.text(alert['scope'])}</code>" * bool(alert["scope"])


def _title(rule: str) -> str:
    return _TITLES.get(rule) or f"Busy {markup.text(rule)}"


def _rate(rate: float) -> str:
    return f"{rate:,.12g}&nbsp;request{'s' * (rate != 1)} a second"


def _window(seconds: int) -> str:
    return f"{seconds:,}&nbsp;s"
