"""An instant as one int64: nanoseconds since 1970 within 280 years of it, and microseconds further out."""

import numpy as np

from seamline.kernels.compiled import kernel
from seamline.kernels.text import Ints, ints
from seamline.parse.stamp_parts import BILLION

_EXACT_SECONDS = 8_900_000_000
EXACT = _EXACT_SECONDS * BILLION
_MILLION = 10**6


def to_instants(seconds: Ints, nanos: Ints, shift: int = 0) -> Ints:
    """`shift` is in nanoseconds."""
    if shift:
        carried, nanos = np.divmod(nanos + shift, BILLION)
        seconds = seconds + carried
    instants = ints(len(seconds))
    _to_instants(seconds, nanos, instants)
    return instants


def seconds_of(instants: Ints, shift: int = 0) -> Ints:
    """As they were before some shift."""
    near = np.clip(instants, -EXACT, EXACT)
    far_seconds, far_micros = np.divmod(instants - near, _MILLION)
    carried = (near % BILLION + far_micros * 1000 - shift) // BILLION
    return np.asarray(near // BILLION + far_seconds + carried)


def coarsened(instants: Ints) -> Ints:
    """In whole milliseconds if that loses nothing, since narrow keys sort faster."""
    if len(instants) == 0 or instants[-1] % _MILLION:
        return instants
    millis = instants // _MILLION
    return millis if np.array_equal(millis * _MILLION, instants) else instants


def instant_text(instant: int) -> str:
    fraction = f".{instant % BILLION:09}".rstrip(".0") if abs(instant) < EXACT else ""
    return f"{seconds_of(np.array([instant])).astype('datetime64[s]')[0]}{fraction}Z"


@kernel
def _to_instants(seconds: Ints, nanos: Ints, instants: Ints) -> None:
    for row in range(len(seconds)):
        if -_EXACT_SECONDS <= seconds[row] < _EXACT_SECONDS:
            instants[row] = seconds[row] * BILLION + nanos[row]
        else:
            edge = _EXACT_SECONDS if seconds[row] > 0 else -_EXACT_SECONDS
            instants[row] = edge * BILLION + (seconds[row] - edge) * _MILLION + nanos[row] // 1000
