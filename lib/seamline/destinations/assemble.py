"""The bytes of one file, in any form, from the items that tasks encoded."""

from typing import Any, BinaryIO

from seamline.destinations.base import Form, Output
from seamline.destinations.encode import form_of
from seamline.destinations.terminal import for_terminal


class Assembler:
    """Nothing is written before the first item or the end."""

    def __init__(self, stream: BinaryIO, form: Form, schema: Any, on_terminal: bool = False) -> None:
        self.stream, self.form, self.on_terminal = stream, form, on_terminal
        self.header = form.header
        self.pieces: list[Any] = []
        self.parquet = None
        if schema is not None:
            import polars as pl
            import pyarrow.parquet

            arrow = _arrow(pl.DataFrame(schema=schema)).schema
            # Spark reads no nanoseconds from Parquet.
            self.parquet = pyarrow.parquet.ParquetWriter(
                stream, arrow, compression="zstd", coerce_timestamps="us", allow_truncated_timestamps=True
            )

    def add(self, piece: Any) -> None:
        if self.parquet:
            self.parquet.write_table(piece)
        elif self.form.finish:
            self.pieces.append(piece)
        else:
            self._write(piece)

    def end(self) -> None:
        if self.parquet:
            self.parquet.close()
        else:
            self._write(self.form.finish(self.pieces) if self.form.finish else self.form.footer)

    def _write(self, text: Any) -> None:
        for piece in filter(len, (self.header, text)):
            self.stream.write(for_terminal(bytes(piece), self.form.coloured) if self.on_terminal else piece)
        self.header = b""


def _arrow(table: Any) -> Any:
    import polars as pl

    return table.to_arrow(compat_level=pl.CompatLevel.oldest())


def form_and_schema(output: Output, name: str) -> tuple[Form, Any]:
    """The form, and the schema if it is Parquet."""
    if name == "parquet":
        rows = output.rows
        return Form(lambda item: _arrow(rows(item))), output.schema()
    return form_of(output, name), None
