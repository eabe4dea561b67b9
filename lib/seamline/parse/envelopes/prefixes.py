"""The scanner for prefixes: an interpreter for a small part of the language of regular expressions.

A pattern is a row of characters and classes, each with a count, and of named groups. A count takes all that
it can and gives nothing back, except a lazy one, of which only the latest is tried again. A line counts as
ending in a space.
"""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte
from seamline.kernels.text import SPACE, Array, Bytes, Ints, Spans, find, ints
from seamline.parse.addresses import read_peer

GROUPS = ("stamp", "stream", "partial")
NO_PREFIX = -1

_ONE, _RUN, _LAZY, _MARK, _END = range(5)
_TOKEN = re.compile(
    r"\(\?P<(?P<group>\w+)>|\)"
    r"|(?P<atom>\[(?:\\.|[^\]])+\]|\\x..|\\.|.)(?P<count>[?*+]|\{[\d,]+\})?(?P<lazy>\?)?"
)
_COUNTS = {None: "1", "?": "0,1", "*": f"0,{2**62}", "+": f"1,{2**62}"}
_ALL_BYTES = bytes(range(256))
_LONGEST_PEER = 64


class Alternatives(NamedTuple):
    """One kind of prefix. A line has it if it matches one of the patterns and none of the exceptions."""

    patterns: tuple[str, ...]
    exceptions: tuple[str, ...] = ()


class Prefixes(NamedTuple):
    kinds: Ints  # the first kind that each line has, or NO_PREFIX
    ends: Ints
    marks: Ints  # a row of starts and a row of ends for each of GROUPS


class _Program(NamedTuple):
    patterns: Ints  # rows of: first operation, kind, whether it is an exception, first byte's test or -1
    operations: Ints  # rows of: operation, its class or mark, fewest, most
    classes: Array  # rows that say of each byte whether it belongs


def find_prefixes(lines: Spans, kinds: tuple[Alternatives, ...]) -> Prefixes:
    """A line that begins with an address has no prefix."""
    found = Prefixes(ints(lines.size), ints(lines.size), ints((2 * len(GROUPS), lines.size)))
    _find_prefixes(lines, _program(kinds), found)
    return found


@functools.cache
def _program(kinds: Sequence[Alternatives]) -> _Program:
    patterns, operations, atoms = [], list[tuple[int, ...]](), dict[str, int]()
    for kind, alternatives in enumerate(kinds):
        for pattern in (*alternatives.exceptions, *alternatives.patterns):
            first = len(operations)
            operations += _operations(pattern, atoms)
            opening = first + (operations[first][0] == _MARK)
            opening = opening if operations[opening][0] in (_ONE, _RUN) and operations[opening][2] else -1
            patterns.append((first, kind, pattern in alternatives.exceptions, opening))
    classes = np.zeros((len(atoms), 256), np.bool_)
    for atom, row in atoms.items():
        classes[row, list(b"".join(re.findall(atom.encode(), _ALL_BYTES)))] = True
    return _Program(np.array(patterns, np.int64), np.array(operations, np.int64), classes)


def _operations(pattern: str, atoms: dict[str, int]) -> list[tuple[int, ...]]:
    operations, mark = list[tuple[int, ...]](), 0
    for token in _TOKEN.finditer(pattern):
        if token["atom"]:
            counts = _COUNTS.get(token["count"], token["count"]).strip("{}").split(",")
            row = atoms.setdefault(token["atom"], len(atoms))
            fewest, most = int(counts[0]), int(counts[-1])
            run = (_LAZY if token["lazy"] else _RUN, row, fewest, most)
            operations += [(_ONE, row, 1, 1)] * most if fewest == most else [run]
        else:
            mark = 2 * GROUPS.index(token["group"]) if token["group"] else mark + 1
            operations.append((_MARK, mark, 0, 0))
    return [*operations, (_END, 0, 0, 0)]


@inline
def _run_end(data: Bytes, at: int, end: int, members: Array, most: int) -> int:
    stop = min(end, at + most)
    after = at
    while after < stop and members[byte(data, after)]:
        after += 1
    return after + int(after == end and after - at < most and members[SPACE])


@inline
def _is_in(data: Bytes, at: int, end: int, program: _Program, step: int) -> bool:
    return at <= end and program.classes[program.operations[step, 1], byte(data, at) if at < end else SPACE]


@inline
def _match(data: Bytes, at: int, end: int, program: _Program, step: int, marks: Ints) -> int:
    """The position after the pattern that begins at a step, or -1."""
    lazy = lazy_at = lazy_stop = -1
    while True:
        while program.operations[step, 0] == _ONE and _is_in(data, at, end, program, step):
            at, step = at + 1, step + 1
        operation, argument = program.operations[step, 0], program.operations[step, 1]
        if operation == _END:
            return min(at, end)
        if operation == _MARK:
            marks[argument] = min(at, end)
        elif operation == _LAZY:
            lazy, lazy_at, lazy_stop = step, at, min(end, at + program.operations[step, 3])
        else:
            members, most = program.classes[argument], program.operations[step, 3]
            after = at if operation == _ONE else _run_end(data, at, end, members, most)
            if after - at < program.operations[step, 2]:
                if lazy_at >= lazy_stop:
                    return -1
                if not program.classes[program.operations[lazy, 1], byte(data, lazy_at)]:
                    return -1
                step, after = lazy, lazy_at + 1
                lazy_at = after
            at = after
        step += 1


@inline
def _pattern(program: _Program, row: int) -> tuple[int, int, int, int]:
    patterns = program.patterns
    return patterns[row, 0], patterns[row, 1], patterns[row, 2], patterns[row, 3]


@kernel
def _find_prefixes(lines: Spans, program: _Program, found: Prefixes) -> None:
    data = lines.data
    for row in range(len(lines.starts)):
        start, end, marks = lines.starts[row], lines.ends[row], found.marks[:, row]
        kind, after, excepted = NO_PREFIX, start, NO_PREFIX
        word_end = find(data, start, min(end, start + _LONGEST_PEER), SPACE, SPACE)
        for pattern in range(0 if read_peer(data, start, word_end)[0] else len(program.patterns)):
            step, own_kind, is_exception, opening = _pattern(program, pattern)
            if own_kind == excepted or (opening >= 0 and not _is_in(data, start, end, program, opening)):
                continue
            marks.fill(start)
            stop = _match(data, start, end, program, step, marks)
            if stop >= 0:
                if not is_exception:
                    kind, after = own_kind, stop
                    break
                excepted = own_kind
        if kind == NO_PREFIX:
            marks.fill(start)
        found.kinds[row], found.ends[row] = kind, after
