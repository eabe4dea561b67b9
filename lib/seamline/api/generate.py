"""Seeded test data, from Python."""

import dataclasses
import os
from typing import Any

from seamline.api.caller import caller
from seamline.api.frames import start_call
from seamline.errors import UsageError
from seamline.pipelines.generate.options import LogSample, RangeSample, Sample, TrafficSample
from seamline.pipelines.generate.run import run

_KINDS: dict[str, type[Sample]] = {"ranges": RangeSample, "logs": LogSample, "traffic": TrafficSample}


def generate(
    kind: str, to: str | os.PathLike[str], *, format: str | None = None, spark: Any = None, **options: Any
) -> str:
    """Write seeded "ranges", "logs" or "traffic" to a file or folder, and return its name.

    The options are those of `seamline generate`: `count` and `seed`; for ranges `family`, `entries`, `shape`
    and `labels`; for logs `files`, `multi_line`, `shuffled` and `compress`; for traffic `rate`.
    Given a Spark session, its executors do the work.
    """
    sample, name = _sample(kind, options), os.fspath(to)
    with start_call([], spark) as call:
        run(sample, caller(call.engine, f"generate {kind}", {"to": name, "format": format}, ()))
    return name


def _sample(kind: str, options: dict[str, Any]) -> Sample:
    if kind not in _KINDS:
        raise UsageError(f"kind must be one of {', '.join(map(repr, _KINDS))}")
    known = [field.name for field in dataclasses.fields(_KINDS[kind])]
    if unknown := options.keys() - set(known):
        raise UsageError(f"{kind} has no option {min(unknown)!r}; it has {', '.join(known)}")
    if "family" in options:
        options["family"] = str(options["family"])
    return _KINDS[kind](**options)
