"""The keywords of the alert rules, which `seamline.traffic` and `seamline.monitor` share."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any, TypedDict

from seamline.api.arguments import mapping_at
from seamline.conditions.slow import parse_slow
from seamline.options import AlertOptions, parse_duration, parse_share

Duration = int | str | timedelta


class AlertSettings(TypedDict, total=False):
    """`hold` is `--for`, and `per` maps fields to thresholds."""

    window: Duration
    threshold: float
    error_share: float | str | None
    error_min_hits: int
    floor: float | None
    per: Mapping[str, float]
    hold: Duration
    slow: str | None
    spike: float | None


def alert_options(settings: Mapping[str, Any]) -> AlertOptions:
    values = {name: settings[name] for name in AlertSettings.__optional_keys__ & set(settings)}
    values |= {name: parse_duration(values[name]) for name in {"window", "hold"} & set(values)}
    values["per"] = tuple(mapping_at(settings, "per").items())
    values["error_share"] = parse_share(settings.get("error_share"))
    values["slow"] = None if settings.get("slow") is None else parse_slow(str(settings["slow"]))
    return AlertOptions(**values)
