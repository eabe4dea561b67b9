"""The scanner for lines that follow a log format string."""

import functools
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from seamline.kernels.compiled import inline, kernel
from seamline.kernels.machine import below, byte, prefetch, word
from seamline.kernels.text import (
    BACKSLASH,
    COLON,
    COMMA,
    DASH,
    ESCAPE,
    PLUS,
    QUOTE,
    SPACE,
    ZERO,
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
from seamline.pipelines.traffic.recognising.patterns import REST, Step
from seamline.pipelines.traffic.scanning.pairs import closing_quote
from seamline.pipelines.traffic.scanning.quotes import true_closing

_MAY_END, _HAS_PORT, _BEFORE_STATUS, _BEFORE_PATH, _HAS_GROUPS = 1, 2, 4, 8, 16
_IS_WORD, _IS_NUMBER, _IS_REST, _IS_OPTIONAL, _IS_QUOTED_OR_DASH = 32, 64, 128, 256, 512
_MAY_HOLD_QUOTES = 1024
_NEEDS_CARE = _HAS_PORT | _BEFORE_PATH | _HAS_GROUPS | _IS_REST | _IS_QUOTED_OR_DASH | _MAY_HOLD_QUOTES
_GROUP_MARK = int.from_bytes(b" : ", "little")  # nginx puts it between the upstreams of a redirect
_SPACED_FIELDS = ("request", "time", "agent")
_NOWHERE = -1
_BATCH = 64  # lines that stay in the first cache, beside the next as many
_CACHE_LINE = 64


class _Rule(NamedTuple):
    """One step as numbers. A program has a row of them for each step."""

    slot: int  # of its field, or the spare one
    stop: int  # the literal's first byte
    other: int  # a second byte to stop at: an escape, or the space that ends a word
    head: int  # the literal's first eight bytes
    mask: int
    offset: int  # of the whole literal among the literals
    size: int
    inside: int  # how often the variable itself holds the literal
    flags: int


class _Batch(NamedTuple):
    """Some lines as one step sees them."""

    places: Ints  # how far each has been read
    ends: Ints
    firsts: Ints  # of the variable's text
    lasts: Ints
    took: Array


def scan_pattern(
    lines: Spans, steps: tuple[Step, ...], wanted: Collection[str]
) -> tuple[dict[str, Spans], Array]:
    """The wanted fields of each line, and which lines follow the pattern through its last required step."""
    fields = tuple(step.field for step in steps if step.field in wanted)
    program, literals = _program(steps, fields)
    bounds = ints((len(fields) + 2, 2, lines.size))  # then a spare pair, and the places
    took = np.ones((2, lines.size), np.bool_)  # the last required step, and the last optional one
    _scan(*lines, program, literals, bounds, took)
    return {field: Spans(lines.data, *bounds[slot]) for slot, field in enumerate(fields)}, took[0]


@functools.lru_cache(256)
def _program(pattern: tuple[Step, ...], fields: tuple[str, ...]) -> tuple[Ints, Bytes]:
    required = 1 + max((index for index, step in enumerate(pattern) if step.is_required), default=0)
    steps = _with_optional_literals(pattern, required)
    needed = max([required, *(index + 1 for index, step in enumerate(steps) if step.field in fields)])
    rows, literals = [], b""
    for index, step in enumerate(steps[:needed]):
        literal, flags = step.literal.encode(), _flags(step) | _IS_OPTIONAL * (index >= required)
        if index and index >= required - 1:  # what comes next may be missing, or something else
            flags |= _IS_REST * (step.field == REST and not literal)
            is_spaced = step.field in _SPACED_FIELDS and not step.is_quoted_or_dash
            literal = literal or (b"\n" if is_spaced else b" ")
            literal = literal if index + 1 < needed else literal[:1]
            flags |= _MAY_END * (literal[0] != QUOTE or step.field == "agent")
        elif index and not literal:
            literal, flags = b"/", flags | _BEFORE_PATH
        elif index and literal.startswith(b'"') and steps[index + 1].field == "status":
            flags |= _BEFORE_STATUS
        first = literal[0] if literal else 0
        other = SPACE if step.is_word else BACKSLASH if first == QUOTE else first
        head, mask = (
            int.from_bytes(text[:8].ljust(8, b"\0"), "little", signed=True)
            for text in (literal, b"\xff" * len(literal))
        )
        slot = fields.index(step.field) if step.field in fields else len(fields)
        rows.append(
            _Rule(slot, first, other, head, mask, len(literals), len(literal), step.literals_inside, flags)
        )
        literals += literal
    return np.array(rows, np.int64), padded(literals)


def _with_optional_literals(pattern: tuple[Step, ...], required: int) -> list[Step]:
    """The last required variable and later quoted ones end at one byte. The rest is a step of its own."""
    steps = []
    for index, step in enumerate(pattern):
        is_cut = index == required - 1 or (index >= required and step.literal.startswith('"'))
        if index and is_cut and step.literal[1:]:
            steps += [step._replace(literal=step.literal[:1]), Step("", step.literal[1:])]
        else:
            steps.append(step)
    return steps


def _flags(step: Step) -> int:
    has_groups = step.variable.startswith("$upstream_") and not step.literal.startswith(" :")
    flags = {
        _HAS_PORT: step.has_port,
        _HAS_GROUPS: has_groups,
        _IS_WORD: step.is_word,
        _IS_NUMBER: step.is_number,
        _IS_QUOTED_OR_DASH: step.is_quoted_or_dash,
        _MAY_HOLD_QUOTES: step.may_hold_quotes and not step.is_required,
    }
    return sum(flag for flag, is_set in flags.items() if is_set)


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
    """Where the rule's literal is, or `end`. A word that ends before its literal gives _NOWHERE."""
    inside = rule.inside
    while True:
        at = find(data, at, end, rule.stop, rule.other)
        if at >= end:
            break
        if not _literal_at(data, at, end, rule, literals):
            if rule.flags & _IS_WORD and byte(data, at) == SPACE and byte(data, max(at - 1, 0)) != COMMA:
                return _NOWHERE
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
def _quoted_or_dash(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """Where a value's text begins and ends, and where the value ends, or _NOWHERE."""
    if peek(data, at, end) == QUOTE:
        last = closing_quote(data, at + 1, end)
        return at + 1, last, min(last + 1, end)
    is_dash = peek(data, at, end) == DASH and peek(data, at + 1, end) <= SPACE
    return at, at, at + 1 if is_dash else _NOWHERE


@inline
def _glance(data: Bytes, batch: _Batch, rule: _Rule) -> bool:
    """Move the lines whose first stop is plainly the literal, and say whether that was all of them."""
    lowest, span = (PLUS, ZERO + 10 - PLUS) if rule.flags & _IS_NUMBER else (SPACE, 0x100)
    next_lowest, next_span = (ZERO, 10) if rule.flags & _BEFORE_STATUS else (0, 0x100)
    all_moved = True
    for row in range(len(batch.places)):
        at, end = batch.places[row], batch.ends[row]
        stop = find(data, at, end, rule.stop, rule.other)
        after = stop + rule.size
        if after < end:
            moves = (word(data, stop) & rule.mask == rule.head) & (byte(data, max(stop - 1, 0)) != COMMA)
            moves &= below(byte(data, after) - next_lowest, next_span) != 0
        else:
            moves = at < end and stop == end and rule.flags & _MAY_END != 0
        moves = moves and below(byte(data, at) - lowest, span) != 0
        batch.firsts[row], batch.lasts[row], batch.took[row] = at, stop, moves
        if moves:
            batch.places[row] = after
        else:
            all_moved = False
    return all_moved


@inline
def _take_step(data: Bytes, batch: _Batch, rule: _Rule, literals: Bytes) -> None:
    """Move each line past one variable and its literal. A line that has none goes to its end."""
    has_glanced = not (rule.flags & _NEEDS_CARE or rule.inside or rule.size > 8)
    if has_glanced and _glance(data, batch, rule):
        return
    for row in range(len(batch.places)):
        if has_glanced and batch.took[row]:
            continue
        at, end = batch.places[row], batch.ends[row]
        took = at < end and byte(data, at) != ESCAPE  # colour codes are an envelope
        if took and rule.flags & _IS_NUMBER:
            at = skip_blanks(data, at, end)
            took = PLUS <= byte(data, at) <= ZERO + 9
        if rule.flags & _IS_QUOTED_OR_DASH:
            at, last, stop = _quoted_or_dash(data, at, end)
        else:
            last = stop = end if rule.flags & _IS_REST else _variable_end(data, at, end, rule, literals)
        if rule.flags & _MAY_HOLD_QUOTES and last + 1 < end and byte(data, last) == QUOTE:
            closing = true_closing(data, at, last, end)
            last, stop = closing, stop + closing - last
        took = took and stop != _NOWHERE and (stop < end or rule.flags & _MAY_END != 0)
        if not took:
            at = last = stop = end
        while rule.flags & _HAS_PORT and last > at and peek(data, last, stop) != COLON:
            last -= 1
        batch.firsts[row], batch.lasts[row], batch.took[row] = at, last, took
        batch.places[row] = stop if rule.flags & _BEFORE_PATH else stop + rule.size


@kernel
def _scan(
    data: Bytes, starts: Ints, ends: Ints, program: Ints, literals: Bytes, bounds: Ints, took: Array
) -> None:
    """Each step runs over a batch of lines, so that its rule stays in registers and no line waits."""
    opening, places = _rule_of(program, 0), bounds[-1, 0]
    for low in range(0, len(starts), _BATCH):
        rows = slice(low, low + _BATCH)
        for row in range(low, min(low + _BATCH, len(starts))):
            coming = starts[min(row + _BATCH, len(starts) - 1)]
            prefetch(data, coming)
            prefetch(data, coming + _CACHE_LINE)
            at = skip_blanks(data, starts[row], ends[row])
            opens = _literal_at(data, at, ends[row], opening, literals)
            places[row - low] = at + opening.size if opens else ends[row]
        for step in range(1, len(program)):
            rule = _rule_of(program, step)
            firsts, lasts = bounds[rule.slot, 0][rows], bounds[rule.slot, 1][rows]
            outcomes = took[int(rule.flags & _IS_OPTIONAL != 0)][rows]
            batch = _Batch(places[: len(firsts)], ends[rows], firsts, lasts, outcomes)
            _take_step(data, batch, rule, literals)
