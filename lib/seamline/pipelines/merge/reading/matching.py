"""`--grep` and `--grep-not`, on Polars' regular expressions, which run in linear time."""

import codecs
import os
import re
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np
import polars as pl

from seamline.errors import UsageError
from seamline.kernels.text import RETURN, Array, Spans, pack
from seamline.pipelines.merge.options import Selection

# What matches differently in a run of records than in one of them: its two ends, or a flag turned off.
_SEES_THE_ENDS = re.compile(r"\\[Az]|\(\?[a-zA-Z]*-")


def _as_latin(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error("seamline.latin", _as_latin)


def searchable(content: bytes) -> str:
    """A byte that is not UTF-8 is the character of that number, so `.`, `\\xe9` and `é` find Latin-1's."""
    return content.decode(errors="seamline.latin")


class Matcher:
    def __init__(self, selection: Selection) -> None:
        flags = "mRi" if selection.ignore_case else "mR"  # ^ and $ are at each line, which may end in CRLF
        self.wanted = _any_of(selection.grep, flags, "--grep")
        self.unwanted = _any_of(selection.grep_not, flags, "--grep-not")

    @property
    def sifts(self) -> bool:
        """Whether `may_hold_one` can rule anything out."""
        return bool(self.wanted) and not _SEES_THE_ENDS.search(self.wanted)

    def may_hold_one(self, stretches: Spans) -> Array:
        """Of consecutive stretches of whole records: whether any record in each might be kept."""
        return _texts(stretches).str.contains(self.wanted).to_numpy(writable=True)

    def keeps(self, *views: Spans) -> Array:
        """Each view has a text for every record, with its line end. A match in any of them counts."""
        texts = [_texts(pack(_without_line_end(view))) for view in views]
        kept = np.ones(views[0].size, np.bool_)
        for pattern, is_wanted in ((self.wanted, True), (self.unwanted, False)):
            if pattern:
                kept &= np.any([text.str.contains(pattern).to_numpy() for text in texts], axis=0) == is_wanted
        return kept


def _any_of(patterns: Sequence[str], flags: str, option: str) -> str:
    patterns = [searchable(os.fsencode(pattern)) for pattern in patterns]
    whole = "|".join(f"(?{flags}:{pattern})" for pattern in patterns)
    for pattern in [*patterns, whole]:
        try:
            pl.Series([""]).str.contains(pattern)
        except pl.exceptions.PolarsError as error:
            cause = re.search(r"error: (?!regex)(.*)", str(error))
            raise UsageError(
                f"{option} {pattern!r} is not a valid regular expression: {cause[1] if cause else error}"
            ) from None
    return whole


def _without_line_end(records: Spans) -> Spans:
    ends = np.maximum(records.ends - 1, records.starts)
    return records._replace(ends=ends - ((ends > records.starts) & (records.data[ends - 1] == RETURN)))


def _texts(consecutive: Spans) -> pl.Series:
    """A column over the very bytes of rows that follow each other with nothing between."""
    import pyarrow as pa

    offsets = np.append(consecutive.starts, consecutive.ends[-1:] if consecutive.size else 0)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(consecutive.data)]
    array = pa.Array.from_buffers(pa.large_binary(), consecutive.size, buffers)
    column = pl.Series(SimpleNamespace(__arrow_c_array__=array.__arrow_c_array__))
    try:
        return column.cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return pl.Series([searchable(value) for value in column], dtype=pl.String)
