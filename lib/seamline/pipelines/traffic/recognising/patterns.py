"""From an nginx `log_format` or Apache `LogFormat` string to the steps that scan its lines."""

import functools
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from seamline.errors import UsageError
from seamline.fields import FIELDS
from seamline.parse.strftime import parts_of
from seamline.pipelines.traffic.recognising.directives import format_in
from seamline.pipelines.traffic.recognising.names import describes_hits

_COMBINED = '$remote_addr $ident $remote_user [$time_local] "$request" $status $body_bytes_sent'
_COMBINED += ' "$http_referer" "$http_user_agent" "$http_x_forwarded_for"'
_BALANCED = "$time_iso8601 $name $remote_addr:$remote_port $target $t $t $t $status $t"
_BALANCED += ' $received $bytes_sent "$request"'
_S3 = "$owner $host [$time_local] $remote_addr $who $id $operation $key {} $status $error $bytes_sent"
_HAPROXY = '$remote_addr:$remote_port [$time_local] $front $back $timers $status $bytes_sent $more"$request'

# Where several fit a file equally well, the first wins.
BUILT_IN = {
    "vhost_combined": f"$host {_COMBINED}",
    "combined": _COMBINED,
    "alb": f"$type {_BALANCED}",
    "elb": _BALANCED,
    "s3": _S3.format('"$request"'),
    "haproxy": _HAPROXY + '"',
}
# For lines without a usual request: S3 writes a bare dash, and HAProxy cuts a long line short.
VARIANTS = {"s3": _S3.format("$request_word"), "haproxy": _HAPROXY}
# What syslog, Docker, Kubernetes and grep put before a line.
_RFC_5424 = "<$priority>1 $received $sender $program $process $message"
PREFIXES = (
    "",
    "$syslog: ",
    f"{_RFC_5424} - ",
    f"{_RFC_5424} [$data] ",
    "$service| ",
    "$service|\x1b[0m ",
    "$received $stream $flag ",
    "$received ",
    "$service| $received ",
    "${file}log$rotation:",
    "${file}log$rotation:$line:",
    "$line:",
)
_NICKNAMES = BUILT_IN | {"common": _COMBINED, "main": _COMBINED}

_VARIABLES = {name: field.variables.split() for name, field in FIELDS.items()}
_PORTS = ("$remote_port", "%{remote}p")
_NGINX = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_APACHE = re.compile(r"%([<>!\d,]*(?:\{[^}]*\})?[<>]?)(\^t[io]|[a-zA-Z%])")
_EXAMPLE = datetime(2024, 11, 22, tzinfo=UTC)
# The variables whose text may hold the literal after them.
_EXAMPLES = {
    "$time_iso8601": "2024-11-22T00:00:00+00:00",
    **dict.fromkeys(["$time_local", "%t"], "22/Nov/2024:00:00:00 +0000"),
    **dict.fromkeys(["$request", "%r"], "M P V"),  # a method, a path and a version
}
_STATED_TIME = "%{}t"
_CLOCK_WORDS = {"sec": "%s", "msec": "%s", "usec": "%s", "msec_frac": "%f", "usec_frac": "%f"}


@dataclass(frozen=True)
class Step:
    """A variable, which ends where the literal text after it begins."""

    variable: str
    literal: str = ""
    field: str = ""
    strftime: str = ""  # for a time that Apache was told how to write
    has_port: bool = False
    example: str = ""

    @property
    def is_required(self) -> bool:
        """Whether a line that ends before this variable is no hit."""
        is_needed = self.field in FIELDS and FIELDS[self.field].is_required
        return is_needed and self.variable not in _VARIABLES["forwarded"]

    @property
    def literals_inside(self) -> int:
        """How often the literal occurs in the variable's own text, as a space does in a stamp."""
        return self.example.count(self.literal) if self.literal else 0


@functools.lru_cache(256)
def compile_pattern(text: str) -> tuple[Step, ...]:
    """The first step has no variable: it is the text that opens a line."""
    text = format_in(text)
    steps = _merge(_tokens(_NICKNAMES.get(text.lower(), text)))
    for field, variables in _VARIABLES.items():
        free = [None if step.field else step.variable for step in steps]
        if best := next((variable for variable in variables if variable in free), None):
            steps[free.index(best)] = replace(steps[free.index(best)], field=field)
    if not describes_hits({step.field for step in steps}):
        raise UsageError(
            "the log format needs a time ($time_local, %t) and a request or path ($request, %r, $uri, %U),"
            f" or must be one of {', '.join(sorted(_NICKNAMES))}. JSON, CSV and W3C logs need no log format"
        )
    return tuple(_with_whole_time(steps))


def _tokens(text: str) -> list[Step]:
    is_nginx = bool(_NGINX.search(text))
    pieces = (_NGINX if is_nginx else _APACHE).split(text)
    steps = [Step("", pieces[0])]
    for before, name, literal in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        argument = (before or "").partition("{")[2].partition("}")[0]
        if is_nginx:
            steps.append(_step(f"${(before or name).lower()}", literal))
        elif name == "%":
            steps[-1] = replace(steps[-1], literal=f"{steps[-1].literal}%{literal}")
        elif name == "t" and (layout := re.sub("^(begin|end)(:|$)", "", argument)):
            layout = _CLOCK_WORDS.get(layout, layout)
            steps.append(Step(_STATED_TIME, literal, strftime=layout, example=_EXAMPLE.strftime(layout)))
        elif name == "t":
            steps[-1] = replace(steps[-1], literal=steps[-1].literal + "[")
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
            steps[-1] = replace(token, strftime=strftime, example=last.example + last.literal + token.example)
        elif last.literal == ":" and token.variable in _PORTS:
            steps[-1] = replace(last, literal=token.literal, has_port=True)
        elif not last.literal and token.variable not in _VARIABLES["path"]:
            steps[-1] = replace(last, literal=token.literal)
        else:
            steps.append(token)
    return steps


def _with_whole_time(steps: list[Step]) -> list[Step]:
    """Where a time is stated in two pieces with other variables between, the first serves as the date."""
    first = next(index for index, step in enumerate(steps) if step.field == "time")
    stated = steps[first].strftime
    for index, step in enumerate(steps):
        if stated and index > first and (parts := parts_of(step.strftime)) and not parts & parts_of(stated):
            steps[first] = replace(steps[first], field="date")
            steps[index] = replace(step, field="time", strftime=f"{stated} {step.strftime}")
            break
    return steps
