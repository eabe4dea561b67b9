"""Reports and alerts as text for people."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

from seamline.errors import inert
from seamline.kernels.columns import to_column, to_spans
from seamline.kernels.order import stable_order
from seamline.kernels.text import Spans, joined
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.alerts.rules import ERRORS, FLOOR, SLOW, SPIKE
from seamline.pipelines.traffic.cube import IS_ERROR, MOST_SUMMED, Stretch
from seamline.pipelines.traffic.rendering.closing import Closing
from seamline.pipelines.traffic.rendering.contenders import ABSENT, contenders, most_hits
from seamline.pipelines.traffic.tables import TOPS, as_seconds, as_time, start_of

_CELL, _WHO_KINDS = ("section", "method", "status"), ("client", "network", "host")
_BUSIEST = 3  # clients, networks and hosts in a report
_MOST_KINDS = 6  # methods or statuses beside a section
_NAME_WIDTH, _LONGEST_NAME = 24, 60
_CONTROLS = [
    chr(code) for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
]
_SPELLED = {control: "\\t" if control == "\t" else inert(control) for control in _CONTROLS}
_PROBLEMS = {ERRORS: "High error share", FLOOR: "Low traffic", SLOW: "High latency", SPIKE: "Traffic spike"}
_SUBJECTS = {ERRORS: "Error share", SLOW: "Latency", SPIKE: "Traffic after a spike"}
_EXTREMES = {ERRORS: "peak errors", FLOOR: "fewest hits", SLOW: "peak slow hits"}
_SUMS = pl.col("hits", "bytes", "errors").sum()
# The order of the lines of one moment.
_HEADING, _SECTIONS, _MORE, _WHO, _LATE, _ALERTS = 0, 1, 2, 3, 8, 9


def render(stretch: Stretch, alerts: pl.DataFrame, options: TrafficOptions) -> bytes:
    """A report for each interval of the stretch, placed at the interval's end among the alerts."""
    leaders = [
        contenders(stretch.cubes, kind, options.interval, busiest_shown(options)) for kind in _WHO_KINDS
    ]
    return as_text(report_lines(stretch.cube(_CELL), alerts, options, leaders))


def busiest_shown(options: TrafficOptions) -> int:
    return min(options.top, _BUSIEST)


def report_lines(
    cube: pl.DataFrame, alerts: pl.DataFrame, options: TrafficOptions, leaders: Sequence[pl.DataFrame] = ()
) -> list[pl.LazyFrame]:
    """`leaders` has the rows of the busiest clients, networks and hosts, unless the cube has."""
    pieces = _reports(cube, leaders or [cube] * len(_WHO_KINDS), options) if cube.height else []
    if alerts.height:
        announced = alerts.lazy().with_columns(start=as_seconds("at") - options.interval)
        pieces.append(_lines(announced, _ALERTS, alert_text()))
    return pieces


def late_lines(cube: pl.DataFrame, options: TrafficOptions) -> pl.LazyFrame:
    """One line for an interval's hits that came after its report, placed at their `due` time."""
    keys, rows = ("due", "start"), cube.lazy().with_columns(start_of(options.interval))
    late = rows.group_by(keys).agg(pl.sum("hits"))
    for kind, most in (("section", options.top), ("status", _MOST_KINDS)):
        late = late.join(_breakdown(rows, keys, kind, most), keys, "inner")
    hits = _counted(pl.col("hits"), "more hit")
    line = pl.format("{} (late): {}: {}; {}", clock_text(as_time("start")), hits, "section", "status")
    placed = late.sort(keys).select(start=pl.col("due") - options.interval, line=line)
    return _lines(placed, _LATE, pl.col("line"))


def as_text(pieces: list[pl.LazyFrame]) -> bytes:
    if not pieces:
        return b""
    lines = pl.concat(pieces).with_columns(pl.col("line") + "\n").collect()
    order = stable_order(lines["start"].to_numpy(), lines["place"].to_numpy())
    return joined(to_spans(lines["line"]).take(order)).tobytes()


def alert_sentence() -> pl.Expr:
    """One line for each row of `alerts`."""
    rule, at, state = pl.col("rule"), clock_text(pl.col("at")), pl.col("state")
    scope = pl.when(pl.col("scope") != "").then(pl.format(" for {} {}", rule, _name("scope")))
    faults = rule.replace_strict({ERRORS: "errors", SLOW: "slow"}, default=None, return_dtype=pl.String)
    counts = _joined(pl.format("hits = {}", "hits"), pl.format(", {} = {}", faults, "errors"))
    problem = _joined(rule.replace_strict(_PROBLEMS, default="High traffic"), scope)
    subject = _joined(rule.replace_strict(_SUBJECTS, default="Traffic"), scope)
    return (
        pl.when(state == "firing")
        .then(pl.format("{} generated an alert - {}, triggered at {}", problem, counts, at))
        .when(state == "resolved")
        .then(pl.format("{} returned to normal - {}, recovered at {}", subject, counts, at))
        .otherwise(pl.format("{} is still firing at {}", problem, at))
    )


def alert_text() -> pl.Expr:
    """The sentence, and under it the causes and then the other details."""
    lists = {"causes:": "causes"} | {f"top {kind}s:": column for kind, column in TOPS.items()}
    details = [
        pl.when(pl.col(column) != "").then(pl.format(f"\n  {label:13} {{}}", spelled_out(pl.col(column))))
        for label, column in lists.items()
    ]
    extreme = pl.col("rule").replace_strict(_EXTREMES, default="peak hits")
    so_far = pl.when(pl.col("state") == "resolved").then(pl.lit("")).otherwise(pl.lit(" so far"))
    course = pl.format("\n  lasted {} s{}, {} = {}", "duration", so_far, extreme, "peak")
    return _joined(alert_sentence(), *details, course)


def closing_text(closing: Closing) -> bytes:
    """The alerts that are still firing, and a total. A run with nothing to show has neither."""
    totals, ongoing = closing
    if not (totals.hits or totals.fired or ongoing.height):
        return b""
    sums = pl.DataFrame([totals], dict.fromkeys(totals._fields, pl.Int128), orient="row")
    hits = _counted(pl.col("hits"), "hit")
    traffic = pl.format("{}, {}, {} 5xx", hits, size_text(), _error_share()) if totals.hits else hits
    total = pl.format("Total: {}; {} fired", traffic, _counted(pl.col("fired"), "alert"))
    lines = [*ongoing.select(alert_text()).to_series(), sums.select(total).item()]
    return "".join(f"{line}\n" for line in lines).encode()


def spelled_out(text: pl.Expr) -> pl.Expr:
    """Text that no terminal obeys and that stays on its line."""
    return text.str.replace_many(_SPELLED)


def _joined(*texts: pl.Expr) -> pl.Expr:
    return pl.concat_str(texts, ignore_nulls=True)


def _reports(
    cube: pl.DataFrame, leaders: Sequence[pl.DataFrame], options: TrafficOptions
) -> list[pl.LazyFrame]:
    size = pl.Int128 if cube["bytes"].cast(pl.Float64).sum() > MOST_SUMMED else pl.Int64
    summable = (
        start_of(options.interval),
        pl.col("bytes").cast(size),
        (pl.col("hits") * IS_ERROR).alias("errors"),
    )
    cells = cube.lazy().with_columns(summable).group_by("start", *_CELL).agg(_SUMS).collect().lazy()
    totals = (
        cells.group_by("start")
        .agg(_SUMS, sections=pl.col("section").n_unique().cast(pl.Int64))
        .collect()
        .lazy()
    )
    heading = pl.format(
        "{} to {}: {}, {}, {} 5xx",
        clock_text(as_time("start")),
        clock_text(as_time("start") + pl.duration(seconds=options.interval)),
        _counted(pl.col("hits"), "hit"),
        size_text(),
        _error_share(),
    )
    sections = _busiest(cells, "section", options.top)
    for kind in ("method", "status"):
        kinds = _breakdown(cells, ("start", "section"), kind, _MOST_KINDS)
        sections = sections.join(kinds, ["start", "section"], "left", maintain_order="left")
    others = totals.filter(pl.col("sections") > options.top)
    pieces = [
        _lines(totals, _HEADING, heading),
        _lines(sections, _SECTIONS, pl.format("{}  {}; {}", _row("section"), "method", "status")),
        _lines(others, _MORE, "  and " + _counted(pl.col("sections") - options.top, "more section")),
    ]
    for place, (kind, rows) in enumerate(zip(_WHO_KINDS, leaders, strict=True), _WHO):
        if (named := rows.filter(~pl.col(kind).is_in(ABSENT))).height:
            busiest = _busiest(named.lazy().with_columns(summable), kind, busiest_shown(options))
            pieces.append(_lines(busiest, place, _row(kind)))
    return pieces


def _lines(rows: pl.LazyFrame, place: int, line: pl.Expr) -> pl.LazyFrame:
    return rows.select("start", place=pl.lit(place), line=line)


def _busiest(rows: pl.LazyFrame, kind: str, count: int) -> pl.LazyFrame:
    """Each interval's names with the most hits, in order."""
    return most_hits(rows.group_by("start", kind).agg(_SUMS).collect(), ["start"], kind, count).lazy()


def _breakdown(rows: pl.LazyFrame, keys: tuple[str, ...], kind: str, most: int) -> pl.LazyFrame:
    """Each group's most frequent values of a field, as `GET (41), POST (13)`."""
    shown = most_hits(rows.group_by(*keys, kind).agg(pl.sum("hits")).collect(), keys, kind, most + 1)
    entry = pl.when(pl.col("place") < most).then(pl.format(", {} ({})", _name(kind), "hits"))
    entries = to_spans(shown.select(entry.otherwise(pl.lit(", ..."))).to_series())
    firsts = np.flatnonzero(shown["place"].to_numpy() == 0)
    bounds = np.append(entries.starts[firsts], entries.ends[-1:])  # a group's entries lie end to end
    listed = to_column(Spans(entries.data, bounds[:-1] + len(", "), bounds[1:]), kind)
    return shown.select(keys)[firsts].with_columns(listed).lazy()


@cache
def _row(kind: str) -> pl.Expr:
    hits = pl.col("hits").cast(pl.String).str.pad_start(7) + pl.when(pl.col("hits") == 1).then(
        pl.lit(" hit ")
    ).otherwise(pl.lit(" hits"))
    name = _name(kind).str.pad_end(_NAME_WIDTH)
    return pl.format(
        f"  {kind:7} {{}} {{}} {{}} {{}} 5xx",
        name,
        hits,
        size_text().str.pad_start(9),
        _error_share().str.pad_start(4),
    )


@cache
def _name(column: str) -> pl.Expr:
    name = pl.col(column).cast(pl.String)
    cut = pl.when(name.str.len_chars() > _LONGEST_NAME).then(name.str.slice(0, _LONGEST_NAME - 3) + "...")
    return spelled_out(cut.otherwise(name))


def _counted(count: pl.Expr, noun: str) -> pl.Expr:
    return count.cast(pl.String) + pl.when(count == 1).then(pl.lit(f" {noun}")).otherwise(pl.lit(f" {noun}s"))


@cache
def size_text() -> pl.Expr:
    size = pl.col("bytes")
    text = pl.format("{} B", size)
    for power, unit in enumerate(("kB", "MB", "GB", "TB"), 1):
        tenths = (size + 1000**power // 20) // (1000**power // 10)
        text = (
            pl.when(size >= 1000**power - 1000**power // 20_000)
            .then(pl.format(f"{{}}.{{}} {unit}", tenths // 10, tenths % 10))
            .otherwise(text)
        )
    return text


def _error_share() -> pl.Expr:
    errors, hits = pl.col("errors"), pl.col("hits")
    percent = (200 * errors + hits) // (2 * hits)
    return pl.when((percent == 0) & (errors > 0)).then(pl.lit("<1%")).otherwise(pl.format("{}%", percent))


def clock_text(time: pl.Expr) -> pl.Expr:
    return time.dt.to_string("%Y-%m-%dT%H:%M:%SZ")
