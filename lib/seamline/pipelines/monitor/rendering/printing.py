"""Updates as lines of text, CSV or JSON, flushed at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from seamline.destinations.encode import csv_header, csv_rows, times_as_text
from seamline.options import TrafficOptions
from seamline.pipelines.monitor.rendering.appender import Appender
from seamline.pipelines.monitor.timeline import Update
from seamline.pipelines.traffic import tables
from seamline.pipelines.traffic.rendering.text import as_text, closing_text, late_lines, report_lines


@dataclass
class Printer:
    target: Appender
    form: str
    tables: Sequence[str]
    options: TrafficOptions

    def begin(self) -> None:
        if self.form == "csv" and self.target.is_empty:
            late = {"late": pl.Boolean()} if self.tables[0] == "reports" else {}
            self.target.write(csv_header(pl.Schema(tables.SCHEMAS[self.tables[0]] | late)))

    def show(self, update: Update) -> None:
        if self.form == "text":
            pieces = report_lines(update.cube.filter(~pl.col("late")), update.alerts, self.options)
            self.target.write(as_text([*pieces, late_lines(update.cube.filter("late"), self.options)]))
            if update.closing:
                self.target.write(closing_text(update.closing))
        elif self.form == "csv":
            self.target.write(csv_rows(update.table(self.tables[0]).drop("due")))
        else:
            lines = pl.concat(_json_lines(name, update.table(name)) for name in self.tables)
            self.target.write(
                lines.sort("due", maintain_order=True)
                .select((pl.col("line") + "\n").str.join())
                .item()
                .encode()
            )


def _json_lines(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    line = pl.struct(pl.lit(name).alias("table"), pl.exclude("due")).struct.json_encode()
    return times_as_text(rows).with_columns(line=line).select("due", "line")
