"""Updates as lines of text, CSV or JSON, flushed at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

import polars as pl

from seamline.access import tables
from seamline.access.text import as_text, late_lines, report_lines
from seamline.live.timeline import Update
from seamline.options import TrafficOptions
from seamline.sinks.encode import csv_header, csv_rows, times_as_text
from seamline.sinks.terminal import for_terminal


@dataclass
class Printer:
    stream: BinaryIO
    form: str
    tables: Sequence[str]
    options: TrafficOptions

    def begin(self) -> None:
        if self.form == "csv" and not (self.stream.seekable() and self.stream.tell()):
            late = {"late": pl.Boolean()} if self.tables[0] == "reports" else {}
            self._write(csv_header(pl.Schema(tables.SCHEMAS[self.tables[0]] | late)))

    def show(self, update: Update) -> None:
        if self.form == "text":
            pieces = report_lines(update.cube.filter(~pl.col("late")), update.alerts, self.options)
            self._write(as_text([*pieces, late_lines(update.cube.filter("late"), self.options)]))
        elif self.form == "csv":
            self._write(csv_rows(update.table(self.tables[0]).drop("due")))
        else:
            lines = pl.concat(_json_lines(name, update.table(name)) for name in self.tables)
            self._write(
                lines.sort("due", maintain_order=True)
                .select((pl.col("line") + "\n").str.join())
                .item()
                .encode()
            )

    def _write(self, text: bytes) -> None:
        self.stream.write(for_terminal(text) if self.stream.isatty() else text)
        self.stream.flush()


def _json_lines(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    line = pl.struct(pl.lit(name).alias("table"), pl.exclude("due")).struct.json_encode()
    return times_as_text(rows).with_columns(line=line).select("due", "line")
