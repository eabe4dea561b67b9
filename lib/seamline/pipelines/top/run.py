"""Top: read hits, count their groups, and present the leading ones as a table or as a summary."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from seamline.destinations.base import Catalogue, Form, Output
from seamline.engines.base import MIB
from seamline.engines.choice import Demand
from seamline.fields import FIELDS
from seamline.options import TABLE_FORMS
from seamline.options.top import SUMMARY_ROWS, TABLE_ROWS, TopOptions
from seamline.options.values import require
from seamline.pipelines.job import Caller, Outcome, start_job
from seamline.pipelines.traffic.grouping.answers import Answers
from seamline.pipelines.traffic.grouping.groups import TOTALS, Grouping
from seamline.pipelines.traffic.grouping.leaders import PERCENTILES, Question
from seamline.pipelines.traffic.inputs import LogRequest
from seamline.pipelines.traffic.reading import accounting
from seamline.pipelines.traffic.reading.clients import ClientLists
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.tables import as_time, hits_schema
from seamline.tables import TOP, tables_of

_TEXT, _SUMMARY = "text", "summary"
_TASK_BYTES = 1024 * MIB  # on any engine: a smaller task meets most paths only once, and sums nothing
_MOST_SUMMARY_ROWS = 100


def run(request: LogRequest, options: TopOptions, caller: Caller) -> Outcome:
    options, sources = options.with_known_fields(request.options.added), request.find()
    forms = {"text": _TEXT if options.by or options.interval else _SUMMARY}
    catalogue = Catalogue(forms | dict.fromkeys(TABLE_FORMS, TOP.name), tables_of(TOP.job))
    with start_job(caller, [*sources, *request.lists.files], catalogue, Demand()) as job:
        top = TABLE_ROWS if options.top is None else options.top
        question = Question(Grouping(options.by, options.interval or 0), options.sort, top)
        overview = _overview(options) if job.wants(_SUMMARY) else {}
        questions = [question, *overview.values()]
        reading = _reading(request, request.lists.load(job.engine), options, questions)
        parse, names, _ = request.open(
            job.engine, sources, reading, int(_TASK_BYTES / max(job.engine.grain, 1))
        )
        answers = Answers.count(job.engine, parse(reading, None), reading, questions)
        tallies = answers.tallies
        accounting.refuse_too_many_rejects(tallies, names, request.max_rejects)
        accounting.refuse_too_many_bytes(tallies, names)
        outputs = [_summary(answers, overview)] if overview else []
        if job.wants(TOP.name) or job.wants(_TEXT):
            outputs += _tables(answers, question, _schema(question, reading.lists), job.wants(_TEXT))
        job.deliver(outputs, accounting.counts_of(tallies))
        accounting.report_lines(tallies, names, reading)
    return job.outcome


def _overview(options: TopOptions) -> dict[str, Question]:
    from seamline.pipelines.top.summary import summary_questions

    rows = SUMMARY_ROWS if options.top is None else options.top
    require(
        1 <= rows <= _MOST_SUMMARY_ROWS,
        f"the summary takes --top from 1 to {_MOST_SUMMARY_ROWS}; for more, give --by path or the like",
    )
    return summary_questions(rows)


def _reading(
    request: LogRequest, lists: ClientLists, options: TopOptions, questions: Sequence[Question]
) -> Reading:
    require("network" not in options.by or lists.networks is not None, "--by network needs --networks")
    asked_for = [(name, f"--by {name}") for name in options.by if name in FIELDS]
    if options.sort in ("errors", *PERCENTILES):
        asked_for.append(("status" if options.sort == "errors" else "latency", f"--sort {options.sort}"))
    fields = {"latency", *(name for question in questions for name in question.grouping.by)}
    return Reading(request.options, lists, fields, asked_for=asked_for)


def _schema(question: Question, lists: ClientLists) -> pl.Schema:
    known = {**hits_schema(lists), **TOP.schema("start")}
    return pl.Schema({name: known[name] for name in (*question.grouping.columns, *TOTALS, *PERCENTILES)})


def _tables(answers: Answers, question: Question, schema: pl.Schema, with_text: bool) -> list[Output]:
    parts = answers.rows(question).map(partial(_as_result, schema.names()))
    table = Output(TOP.name, parts, lambda rows: rows, lambda: schema)
    if not with_text:
        return [table]
    from seamline.pipelines.top.table import text_form

    form = text_form(parts, question.grouping.columns, answers.has_status)
    return [table, Output(_TEXT, parts, table.rows, table.schema, {"text": form})]


def _as_result(names: Sequence[str], rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(as_time(name) if name == "start" else name for name in names)


def _summary(answers: Answers, questions: dict[str, Question]) -> Output:
    from seamline.pipelines.top.summary import summary_text

    found = answers.collect(list(questions.values()))
    named = {name: found[question] for name, question in questions.items()} if found else {}
    text = summary_text(named, answers.span, questions["path"].top - 1) if named else b"No hits\n"
    form = Form(bytes, header=text)
    return Output(_SUMMARY, answers.engine.spread([]), lambda _: pl.DataFrame(), pl.Schema, {"text": form})
