"""`seamline.top`."""

from collections.abc import Sequence
from typing import Any, Unpack

from seamline.api.alerts import Duration
from seamline.api.caller import OutputSettings, caller
from seamline.api.frames import Frame, Input, listed, start_call
from seamline.api.traffic import HitsSettings, list_inputs, log_request, traffic_options
from seamline.options import parse_duration
from seamline.options.top import TopOptions
from seamline.pipelines.top.run import run
from seamline.tables import TOP


class TopSettings(HitsSettings, OutputSettings, total=False):
    max_rejects: float | str


def top(
    inputs: Input,
    *,
    by: str | Sequence[str] | None = None,
    sort: str | None = None,
    top: int | None = None,
    interval: Duration | None = None,
    spark: Any = None,
    **settings: Unpack[TopSettings],
) -> Frame:
    """The leading values of the `by` fields, with hits, bytes, errors, p50, p95 and p99.

    With no `by`, one row of totals; `to="-"` then prints the summary. With `to`, it returns None.
    """
    seconds = None if interval is None else parse_duration(interval)
    question = TopOptions(tuple(listed(by)), (sort or TopOptions.sort).lower(), top, seconds)
    given, options = listed(inputs), traffic_options(settings, TopSettings.__optional_keys__)
    asked = {"inputs": given, "by": by, "sort": sort, "top": top, "interval": seconds, **settings}
    with start_call([*given, *list_inputs(settings)], spark) as call:
        request = log_request(call, given, options, settings)
        tables = run(request, question, caller(call.engine, "top", asked, [TOP.name])).tables
        return call.give_back(tables[TOP.name]) if tables else None
