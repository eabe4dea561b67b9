import polars as pl
import pytest

import seamline


@pytest.fixture
def write(tmp_path):
    def write(content, name="access.log"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.fixture
def read(write):
    """The named columns of the hits in some text."""

    def read(content, columns, **settings):
        return pl.DataFrame(seamline.hits(write(content), **settings)).select(columns.split()).rows()

    return read
