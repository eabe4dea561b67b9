"""From an nginx `log_format` or Apache `LogFormat` string to the steps that scan its lines."""

import functools
import re
from datetime import UTC, datetime
from typing import NamedTuple

from seamline.errors import UsageError
from seamline.fields import FIELDS, LATENCY_VARIABLES
from seamline.parse.strftime import parts_of
from seamline.pipelines.traffic.recognising.catalogue import NICKNAMES, PATTERNS
from seamline.pipelines.traffic.recognising.directives import format_in
from seamline.pipelines.traffic.recognising.names import describes_hits

REST = "rest"  # the part of a line that has optional fields, which are cut out in a second scan
NO_SOCKET = "no socket"  # a word that must not be an address with a port

_VARIABLES = {name: field.variables.split() for name, field in FIELDS.items()} | {
    REST: ["$rest"],
    NO_SOCKET: ["$no_socket"],
}
_NUMBERS = ("$number", "$bytes_sent", *LATENCY_VARIABLES)
_FREE_TEXTS = ("agent", "referrer")
_PORTS = ("$remote_port", "%{remote}p")
_NGINX = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_APACHE = re.compile(r"%([<>!\d,]*(?:\{[^}]*\})?[<>]?)(\^t[io]|[a-zA-Z%])")
_EXAMPLE = datetime(2024, 11, 22, tzinfo=UTC)
# The variables whose text may hold the literal after them.
_EXAMPLES = {
    "$time_iso8601": "2024-11-22T00:00:00+00:00",
    **dict.fromkeys(["$time_local", "%t"], "22/Nov/2024:00:00:00 +0000"),
    **dict.fromkeys(["$request", "%r"], "M P V"),  # a method, a path and a version
    "$processing_times": "0 0 0",  # a load balancer's, for the request, the target and the response
}
_STATED_TIME = "%{}t"
_CLOCK_WORDS = {"sec": "%s", "msec": "%s", "usec": "%s", "msec_frac": "%f", "usec_frac": "%f"}


class Step(NamedTuple):
    """A variable, which ends where the literal text after it begins."""

    variable: str
    literal: str = ""
    field: str = ""
    strftime: str = ""  # for a time that Apache was told how to write
    has_port: bool = False
    example: str = ""
    is_required: bool = False  # whether a line that ends before it is no hit
    is_word: bool = False  # whether it has no space, but after the commas of a list
    is_number: bool = False  # which spaces may pad
    is_quoted_or_dash: bool = False  # its quotes are then no part of the literals
    may_hold_quotes: bool = False  # that its server did not escape

    @property
    def literals_inside(self) -> int:
        """How often the literal occurs in the variable's own text, as a space does in a stamp."""
        return self.example.count(self.literal) if self.literal else 0


def name_in(log_format: str) -> str | None:
    """The built-in format that a log format names, if it is only a name."""
    name = format_in(log_format).lower()
    return NICKNAMES.get(name, name if name in PATTERNS else None)


@functools.lru_cache(256)
def compile_pattern(log_format: str) -> tuple[Step, ...]:
    """A user's format. The first step has no variable: it is the text that opens a line."""
    if name := name_in(log_format):
        return strict_steps(PATTERNS[name].patterns[0])
    steps = optional_steps(format_in(log_format))
    if not describes_hits({step.field for step in steps}):
        raise UsageError(
            "the log format needs a time ($time_local, %t) and a request or path ($request, %r, $uri, %U),"
            f" or must be one of {', '.join(sorted([*PATTERNS, *NICKNAMES]))}. JSON, CSV and W3C logs need no"
            " log format"
        )
    return tuple(
        step._replace(is_required=step.field in FIELDS and FIELDS[step.field].is_required)
        for step in _with_whole_time(list(steps))
    )


@functools.lru_cache(256)
def strict_steps(pattern: str) -> tuple[Step, ...]:
    """A format that nobody vouches for, so that a line must have every variable, each in its own shape."""
    opening, *steps = optional_steps(pattern)
    strict = [opening]
    for step in steps:
        is_enclosed = strict[-1].literal.endswith(('"', "["))
        is_word = not (is_enclosed or " " in step.example or step.field == REST)
        is_number = step.variable in _NUMBERS
        strict.append(step._replace(is_required=step.field != REST, is_word=is_word, is_number=is_number))
    return tuple(strict)


@functools.lru_cache(256)
def optional_steps(pattern: str) -> tuple[Step, ...]:
    steps = _merge(_tokens(pattern))
    for field, variables in _VARIABLES.items():
        free = [None if step.field else step.variable for step in steps]
        if best := next((variable for variable in variables if variable in free), None):
            steps[free.index(best)] = steps[free.index(best)]._replace(field=field)
    return tuple(
        step._replace(may_hold_quotes=step.field in _FREE_TEXTS and _closes_word(step, step is steps[-1]))
        for step in steps
    )


def _closes_word(step: Step, is_last: bool) -> bool:
    return step.literal.startswith(('" ', '"\t')) or (is_last and step.literal == '"')


@functools.lru_cache(256)
def rest_steps(pattern: str) -> tuple[Step, ...]:
    """The fields after the size. Some servers write a bare dash for a quoted value that is missing."""
    steps = list(optional_steps(pattern))
    for at, step in enumerate(steps):
        is_opened = steps[0].literal == '"' if at == 1 else at and steps[at - 1].literal.endswith(' "')
        if is_opened and step.literal in ('"', '" "', '" ') and _closes_word(step, at + 1 == len(steps)):
            steps[at - 1] = steps[at - 1]._replace(literal=steps[at - 1].literal[:-1])
            steps[at] = step._replace(literal=step.literal[1:], is_quoted_or_dash=True)
    return tuple(steps)


def _tokens(text: str) -> list[Step]:
    is_nginx = bool(_NGINX.search(text))
    pieces = (_NGINX if is_nginx else _APACHE).split(text)
    steps = [Step("", pieces[0])]
    for before, name, literal in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        argument = (before or "").partition("{")[2].partition("}")[0]
        if is_nginx:
            steps.append(_step(f"${(before or name).lower()}", literal))
        elif name == "%":
            steps[-1] = steps[-1]._replace(literal=f"{steps[-1].literal}%{literal}")
        elif name == "t" and (layout := re.sub("^(begin|end)(:|$)", "", argument)):
            layout = _CLOCK_WORDS.get(layout, layout)
            steps.append(Step(_STATED_TIME, literal, strftime=layout, example=_EXAMPLE.strftime(layout)))
        elif name == "t":
            steps[-1] = steps[-1]._replace(literal=steps[-1].literal + "[")
            steps.append(_step("%t", "]" + literal))
        elif argument:
            steps.append(_step(f"%{{{argument.lower()}}}{name}", literal))
        else:
            steps.append(_step("%>s" if name == "s" and ">" in before else f"%{name}", literal))
    return steps


def _step(variable: str, literal: str) -> Step:
    return Step(variable, literal, example=_EXAMPLES.get(variable, ""))


def _merge(tokens: list[Step]) -> list[Step]:
    """Join the variables that are read as one: the pieces of a time, an address and its port, neighbours."""
    steps = tokens[:2]
    for token in tokens[2:]:
        last = steps[-1]
        if last.strftime and token.strftime and not parts_of(last.strftime) & parts_of(token.strftime):
            strftime = last.strftime + last.literal + token.strftime
            steps[-1] = token._replace(strftime=strftime, example=last.example + last.literal + token.example)
        elif last.literal == ":" and token.variable in _PORTS:
            steps[-1] = last._replace(literal=token.literal, has_port=True)
        elif not last.literal and token.variable not in _VARIABLES["path"]:
            steps[-1] = last._replace(literal=token.literal)
        else:
            steps.append(token)
    return steps


def _with_whole_time(steps: list[Step]) -> list[Step]:
    """Where a time is stated in two pieces with other variables between, the first serves as the date."""
    first = next(index for index, step in enumerate(steps) if step.field == "time")
    stated = steps[first].strftime
    for index, step in enumerate(steps):
        if stated and index > first and (parts := parts_of(step.strftime)) and not parts & parts_of(stated):
            steps[first] = steps[first]._replace(field="date")
            steps[index] = step._replace(field="time", strftime=f"{stated} {step.strftime}")
            break
    return steps
