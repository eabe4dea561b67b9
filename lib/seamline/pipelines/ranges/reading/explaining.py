"""Says how an input was read, for `--explain`."""

from collections.abc import Sequence

from seamline.errors import excerpt, inert
from seamline.pipelines.ranges.model import ListTally
from seamline.pipelines.ranges.recognising.shapes import ListKind, Shape

_WIDTH = 200
_JOINED_AS = {b"-": "the two ends", b"+": "the first address and a count"}


def explanation(name: str, shape: Shape, tallies: Sequence[ListTally]) -> str:
    """The format, the columns, and the fields of the first row that was kept."""
    said = [f"{name}: read as {shape.name}{_layout(shape)}"]
    ranges, left_out = sum(tally.counts["ranges"] for tally in tallies), sum(own.left_out for own in tallies)
    said.append(f"ranges: {ranges:,}" + f", and {left_out:,} left out" * bool(left_out))
    lines_before = 0
    for tally in tallies:
        if example := tally.example:
            said.append(f"line {lines_before + example.line + 1}: {excerpt(example.text, _WIDTH)}")
            said += [f"  {inert(key)}: {inert(value[:_WIDTH]) or '-'}" for key, value in example.fields]
            break
        lines_before += tally.lines
    return "\n  ".join(said)


def _layout(shape: Shape) -> str:
    columns, parts = shape.columns, [""]
    if shape.kind == ListKind.TABLE and shape.delimiter:
        parts.append(f"parted by {chr(shape.delimiter)!r}")
    if shape.kind in (ListKind.TABLE, ListKind.PARQUET):
        ends = [excerpt(columns.name_of(end)) for end in (columns.first, columns.second) if end is not None]
        meaning = _JOINED_AS.get(columns.joiner, "an address and its length") if ends[1:] else "the entry"
        parts.append(f"with {meaning} in {'columns' if ends[1:] else 'column'} {' and '.join(ends)}")
    if shape.titles and shape.has_rows:
        parts.append(f"from line {shape.titles + 1}")
    return ", ".join(parts)
