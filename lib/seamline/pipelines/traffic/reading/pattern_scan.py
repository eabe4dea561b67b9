"""The scanner for lines that follow a log format string."""

import functools
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import byte, word
from seamline.kernels.text import (
    BACKSLASH,
    COLON,
    COMMA,
    DASH,
    QUOTE,
    SPACE,
    Array,
    Bytes,
    Ints,
    Spans,
    find,
    ints,
    is_digit,
    padded,
    peek,
    same,
    skip_blanks,
)
from seamline.pipelines.traffic.recognising.patterns import Step

_MAY_END, _HAS_PORT, _BEFORE_STATUS, _BEFORE_PATH, _HAS_GROUPS = 1, 2, 4, 8, 16
_GROUP_MARK = int.from_bytes(b" : ", "little")  # nginx puts it between the upstreams of a redirect
_BATCH = 128  # lines that stay in the first cache


class _Rule(NamedTuple):
    """One step as numbers. A program has a row of them for each step."""

    slot: int  # of its field, or the spare one
    stop: int  # the literal's first byte
    escape: int
    head: int  # the literal's first eight bytes
    mask: int
    offset: int  # of the whole literal among the literals
    size: int
    inside: int  # how often the variable itself holds the literal
    flags: int


def scan_pattern(
    lines: Spans, steps: tuple[Step, ...], wanted: Collection[str]
) -> tuple[dict[str, Spans], Array]:
    """The wanted fields of each line, and which lines follow the pattern as far as a hit needs."""
    fields = tuple(step.field for step in steps if step.field in wanted)
    program, literals, required = _program(steps, fields)
    starts, ends = ints((2, len(fields) + 1, lines.size))
    took = np.empty((2, lines.size), np.bool_)  # the last required step, and the last optional one
    _scan(*lines, program, literals, required, ints(lines.size), starts, ends, took)
    return {field: Spans(lines.data, starts[slot], ends[slot]) for slot, field in enumerate(fields)}, took[0]


@functools.lru_cache(256)
def _program(steps: tuple[Step, ...], fields: tuple[str, ...]) -> tuple[Ints, Bytes, int]:
    required = 1 + max(index for index, step in enumerate(steps) if step.is_required)
    # The last field that a hit needs ends at one byte. The rest of its literal is an optional step.
    last = steps[required - 1]
    rest = [Step("", last.literal[1:])] if last.literal[1:] else []
    steps = (*steps[: required - 1], replace(last, literal=last.literal[:1]), *rest, *steps[required:])
    needed = max([required, *(index + 1 for index, step in enumerate(steps) if step.field in fields)])
    rows, literals = [], b""
    for index, step in enumerate(steps[:needed]):
        literal, following = step.literal.encode(), steps[index + 1 : index + 2]
        has_groups = step.variable.startswith("$upstream_") and not literal.startswith(b" :")
        flags = _HAS_PORT * step.has_port | _HAS_GROUPS * has_groups
        if index >= required - 1:  # what comes next may be missing, or something else
            literal = literal or (b"\n" if step.field in ("request", "time") else b" ")
            literal = literal if index + 1 < needed else literal[:1]
            flags |= _MAY_END * (literal[0] != QUOTE)
        elif index and not literal:
            literal, flags = b"/", flags | _BEFORE_PATH
        elif literal.startswith(b'"') and following[0].field == "status":
            flags |= _BEFORE_STATUS
        first = literal[0] if literal else 0
        head, mask = (
            int.from_bytes(text[:8].ljust(8, b"\0"), "little", signed=True)
            for text in (literal, b"\xff" * len(literal))
        )
        slot = fields.index(step.field) if step.field in fields else len(fields)
        escape = BACKSLASH if first == QUOTE else first
        rows.append(
            _Rule(slot, first, escape, head, mask, len(literals), len(literal), step.literals_inside, flags)
        )
        literals += literal
    return np.array(rows, np.int64), padded(literals), required


@inline
def _rule_of(program: Ints, step: int) -> _Rule:
    row = program[step]
    return _Rule(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8])


@inline
def _literal_at(data: Bytes, at: int, end: int, rule: _Rule, literals: Bytes) -> bool:
    if (at + rule.size > end) | (word(data, at) & rule.mask != rule.head):
        return False
    return bool(rule.size <= 8 or same(data, at, literals, rule.offset, rule.size))


@inline
def _variable_end(data: Bytes, at: int, end: int, rule: _Rule, literals: Bytes) -> int:
    """Where the rule's literal is, or `end`."""
    inside = rule.inside
    while True:
        at = find(data, at, end, rule.stop, rule.escape)
        if at >= end:
            break
        if not _literal_at(data, at, end, rule, literals):
            at += byte(data, at) == BACKSLASH
        elif inside:
            inside -= 1
        elif rule.flags & _BEFORE_STATUS:  # old servers left quotes in requests unescaped
            after = peek(data, at + rule.size, end)
            if is_digit(after) or after == DASH:
                break
        elif rule.flags & _HAS_GROUPS and word(data, at) & 0xFFFFFF == _GROUP_MARK:
            at += 2
        elif rule.head != SPACE or at == 0 or byte(data, at - 1) != COMMA:  # not within a list
            break
        at += 1
    return at


@inline
def _take_step(
    data: Bytes,
    places: Ints,
    ends: Ints,
    rule: _Rule,
    literals: Bytes,
    firsts: Ints,
    lasts: Ints,
    took: Array,
) -> None:
    """Move each line past one variable and its literal. A line that has none goes to its end."""
    for row in range(len(places)):
        at, end = places[row], ends[row]
        last = stop = _variable_end(data, at, end, rule, literals)
        took[row] = at < end and (stop < end or rule.flags & _MAY_END != 0)
        if not took[row]:
            at = last = stop = end
        while rule.flags & _HAS_PORT and last > at and peek(data, last, stop) != COLON:
            last -= 1
        firsts[row], lasts[row] = at, last
        places[row] = stop if rule.flags & _BEFORE_PATH else stop + rule.size


@kernel
def _scan(
    data: Bytes,
    starts: Ints,
    ends: Ints,
    program: Ints,
    literals: Bytes,
    required: int,
    places: Ints,
    firsts: Ints,
    lasts: Ints,
    took: Array,
) -> None:
    """Each step runs over a batch of lines, so that its rule stays in registers and no line waits."""
    opening = _rule_of(program, 0)
    for low in range(0, len(starts), _BATCH):
        batch = slice(low, low + _BATCH)
        for row in range(low, min(low + _BATCH, len(starts))):
            at = skip_blanks(data, starts[row], ends[row])
            opens = _literal_at(data, at, ends[row], opening, literals)
            places[row] = at + opening.size if opens else ends[row]
        for step in range(1, len(program)):
            rule = _rule_of(program, step)
            found = firsts[rule.slot][batch], lasts[rule.slot][batch], took[int(step >= required)][batch]
            _take_step(data, places[batch], ends[batch], rule, literals, *found)
