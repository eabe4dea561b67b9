"""Traffic: read hits, fold them for each query, and derive each result from the folds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from seamline.destinations.base import Catalogue, Output
from seamline.engines.base import Engine, Parts
from seamline.engines.choice import Demand
from seamline.errors import UsageError, notes
from seamline.fields import COLUMNS
from seamline.options import MAX_REJECTS, TABLE_FORMS, TABLES, OutputOptions, TrafficOptions
from seamline.options.alerts import RANGE_FORMS
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.traffic.pipeline import OFFENDERS, REJECTS, HitSource, Traffic, plan_reading, presets
from seamline.pipelines.traffic.reading.accounting import counts_of, refuse_too_many_rejects, report_lines
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.lists import ListInputs
from seamline.pipelines.traffic.reading.reader import Parsed, open_files
from seamline.pipelines.traffic.tables import hits_schema
from seamline.sources.files import Source
from seamline.sources.logs import find_logs, hold_logs


@dataclass(frozen=True)
class TrafficRequest:
    """`inputs` are names, or DataFrames of the caller's engine."""

    inputs: Sequence[Any]
    options: TrafficOptions
    lists: ListInputs
    skip: Sequence[str] = ()
    table: str | None = None
    rejects: str | None = None
    max_rejects: float = MAX_REJECTS
    fail_on_alert: bool = False

    def __post_init__(self) -> None:
        if not self.inputs:
            raise UsageError("give at least one input")
        if not 0 <= self.max_rejects <= 1:
            raise UsageError("the share of rejects must be from 0 to 1, such as 0.05 or 5%")


class Verdict(NamedTuple):
    outcome: Outcome
    fails: bool  # for `fail_on_alert`


def run(request: TrafficRequest, caller: Caller) -> Verdict:
    catalogue, sources, fails = _catalogue(request, caller.output), _sources(request), False
    rejects = {REJECTS: request.rejects} if request.rejects else {}
    with start_job(caller, [*sources, *request.lists.files], catalogue, Demand(), rejects) as job:
        wanted = [name for name in presets(request.options) if job.wants(name)]
        if OFFENDERS in wanted:
            request.options.alerts.require_offenders()
        needed = [*wanted, "alerts"] if request.fail_on_alert else wanted
        reading = plan_reading(request.options, request.lists.load(job.engine), needed)
        source = _open(job.engine, request, sources, reading)
        traffic, names = Traffic.fold(job.engine, source, reading, needed), source.names
        refuse_too_many_rejects(traffic.tallies, names, request.max_rejects)
        fails = request.fail_on_alert and not traffic.bare_alerts.with_carried.is_empty()
        job.deliver([traffic.output(name) for name in wanted], counts_of(traffic.tallies))
        if "alerts" in traffic.queries and (carried := traffic.bare_alerts.carried.height):
            notes.info(f"alerts that fired before --since and had not resolved by then: {carried}")
        report_lines(traffic.tallies, names, reading)
    return Verdict(job.outcome, fails)


def list_hits(request: TrafficRequest, caller: Caller) -> Outcome:
    """The `hits` table, which is not folded."""
    from seamline.pipelines.traffic.reading.frames import hits_frame

    sources = _sources(request)
    with start_job(caller, sources, Catalogue({}), Demand()) as job:
        reading = Reading(request.options, request.lists.load(job.engine), (*COLUMNS, *request.options.added))
        parse, names, _ = _open(job.engine, request, sources, reading)
        framed = parse(reading, None).map(lambda some: (hits_frame(some.hits, reading), some.tally))
        kept, tallies = framed.keep(lambda pair: pair[1])
        rows = Output("hits", kept, lambda pair: pair[0], lambda: hits_schema(reading.lists))
        job.deliver([rows], counts_of(tallies))
        report_lines(tallies, names, reading)
    return job.outcome


def _catalogue(request: TrafficRequest, output: OutputOptions) -> Catalogue:
    table = request.table
    if table and output.format in ("text", "html", *RANGE_FORMS):
        raise UsageError(f"--table goes with {', '.join(TABLE_FORMS)}, not {output.format}")
    if request.rejects in (output.to or ("-",)):
        raise UsageError("--rejects needs a file of its own")
    forms = dict.fromkeys(TABLE_FORMS, table or "reports") | {"html": "page"}
    forms |= dict.fromkeys(RANGE_FORMS, OFFENDERS)
    return Catalogue(forms if table else {"text": "text"} | forms, TABLES)


def _sources(request: TrafficRequest) -> list[Source]:
    return find_logs([given for given in request.inputs if isinstance(given, str)], request.skip)


def _open(engine: Engine, request: TrafficRequest, sources: Sequence[Source], reading: Reading) -> HitSource:
    """The files and then the DataFrames."""
    logs = hold_logs(engine, sources, request.skip)
    names = [log.name for log in logs]
    files, readers = open_files(engine, logs, reading) if logs else None, []
    frames = [given for given in request.inputs if not isinstance(given, str)]
    for number, frame in enumerate(frames, 1):
        from seamline.pipelines.traffic.reading.frames import parse_frame

        names.append(f"DataFrame {number}")
        readers.append(partial(parse_frame, engine, frame, len(names) - 1, names[-1]))

    def parse(wanted: Reading, chunks: Mapping[int, Collection[int]] | None) -> Parts[Parsed]:
        parsed = [files(wanted, chunks)] if files else []
        parsed += [read(wanted) for read in readers]
        return parsed[0] if len(parsed) == 1 else engine.chain(parsed)

    return HitSource(parse, names, bool(frames))
