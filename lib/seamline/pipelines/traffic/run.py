"""Traffic: read hits, fold them for each query, and derive each result from the folds."""

from dataclasses import dataclass
from typing import NamedTuple

from seamline.destinations.base import Catalogue
from seamline.engines.choice import Demand
from seamline.errors import UsageError, notes
from seamline.options import HITS_TABLE, TABLE_FORMS, TABLES, OutputOptions
from seamline.options.alerts import RANGE_FORMS
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.traffic.inputs import LogRequest
from seamline.pipelines.traffic.listing import hits_output, listed_hits, listed_stream, whole_reading
from seamline.pipelines.traffic.pipeline import OFFENDERS, REJECTS, Traffic, plan_reading, presets
from seamline.pipelines.traffic.reading.accounting import counts_of, refuse_too_many_rejects, report_lines


@dataclass(frozen=True)
class TrafficRequest:
    logs: LogRequest
    table: str | None = None
    rejects: str | None = None
    fail_on_alert: bool = False


class TrafficOutcome(NamedTuple):
    outcome: Outcome
    fails: bool  # for `fail_on_alert`


def run(request: TrafficRequest, caller: Caller) -> TrafficOutcome:
    logs, options = request.logs, request.logs.options
    catalogue, sources, fails = _catalogue(request, caller.output), logs.find(), False
    rejects = {REJECTS: request.rejects} if request.rejects else {}
    with start_job(caller, [*sources, *logs.lists.files], catalogue, Demand(), rejects) as job:
        wanted = [name for name in presets(options) if job.wants(name)]
        if OFFENDERS in wanted:
            options.alerts.require_offenders()
        needed = [*wanted, "alerts"] if request.fail_on_alert else wanted
        reading = plan_reading(options, logs.lists.load(job.engine), needed)
        proven = whole_reading(options, reading.lists) if HITS_TABLE in wanted else reading
        source = logs.open(job.engine, sources, proven)
        traffic, names = Traffic.fold(job.engine, source, reading, needed), source.names
        refuse_too_many_rejects(traffic.tallies, names, logs.max_rejects)
        fails = request.fail_on_alert and not traffic.bare_alerts.with_carried.is_empty()
        job.deliver([traffic.output(name) for name in wanted], counts_of(traffic.tallies))
        if "alerts" in traffic.queries and (carried := traffic.bare_alerts.carried.height):
            notes.info(f"alerts that fired before --since and had not resolved by then: {carried}")
        report_lines(traffic.tallies, names, reading)
    return TrafficOutcome(job.outcome, fails)


def list_hits(logs: LogRequest, caller: Caller) -> Outcome:
    """The `hits` table as a DataFrame, in one reading."""
    sources = logs.find()
    with start_job(caller, sources, Catalogue({}), Demand()) as job:
        reading = whole_reading(logs.options, logs.lists.load(job.engine))
        parse, names, _ = logs.open(job.engine, sources, reading)
        if (parsed := parse(reading, None)).is_stream:
            job.deliver([hits_output(listed_stream(parsed, reading, names), reading.lists)], {})
        else:
            blocks, known = listed_hits(parsed, reading).keep(lambda block: block.tallies)
            tallies = [tally for some in known for tally in some]
            job.deliver([hits_output(blocks, reading.lists)], counts_of(tallies))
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
    if table:
        return Catalogue(forms, () if table == HITS_TABLE else TABLES)
    return Catalogue({"text": "text"} | forms, TABLES, in_folder=TABLES)
