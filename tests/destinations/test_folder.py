"""A folder that takes several tables."""

import contextlib
import stat

import polars as pl
import pytest
from pyarrow.fs import LocalFileSystem

from seamline.destinations.base import Catalogue, Run
from seamline.destinations.choice import choose_destinations
from seamline.destinations.deliver import deliver
from seamline.engines.local import LocalEngine
from seamline.errors import UsageError
from seamline.options import OutputOptions
from tests.databases.jobs import output_of

TABLES = ("reports", "alerts")


@pytest.fixture(params=["local", "remote"])
def out(request, tmp_path, monkeypatch):
    if request.param == "remote":
        monkeypatch.setattr(
            "seamline.destinations.folder.locate", lambda name: (LocalFileSystem(), name[:-1])
        )
    return tmp_path / "out"


def write(out, in_folder=TABLES, form="csv", **numbers):
    catalogue, run = Catalogue({"text": "reports", "csv": "reports"}, (), in_folder), Run("", [], "")
    [folder] = choose_destinations(OutputOptions((f"{out}/",), form), catalogue, [])
    with contextlib.closing(folder), LocalEngine() as engine:
        folder.open(run)
        tables = {name: pl.DataFrame({"n": values}, {"n": pl.Int64}) for name, values in numbers.items()}
        deliver([output_of(engine, name, table, 1) for name, table in tables.items()], [folder], run)


def held(out):
    return [(str(file.parent.relative_to(out)), file.read_text()) for file in sorted(out.rglob("part-*"))]


def test_each_table_gets_a_folder_in_place_of_what_was_there(out):
    write(out, (), reports=[9])
    assert held(out) == [(".", "n\n9\n")]
    write(out, reports=[1, 2], alerts=[3])
    assert held(out) == [("alerts", "n\n3\n"), ("reports", "n\n1\n"), ("reports", "n\n2\n")]
    (out / "alerts/_SUCCESS").touch()
    write(out, reports=[4], alerts=[])
    assert held(out) == [("alerts", "n\n"), ("reports", "n\n4\n")]
    assert [path.name for path in out.parent.iterdir()] == ["out"]


def test_nothing_but_parts_of_the_same_tables_is_replaced(out):
    write(out, reports=[1], alerts=[2])
    with pytest.raises(UsageError, match="holds alerts, which is not a part"):
        write(out, (), reports=[9])
    (out / "alerts/notes.txt").touch()
    with pytest.raises(UsageError, match=r"holds alerts/notes\.txt"):
        write(out, reports=[3], alerts=[4])
    assert held(out) == [("alerts", "n\n2\n"), ("reports", "n\n1\n")]


def test_a_tables_folder_keeps_its_mode(tmp_path):
    write(tmp_path / "out", reports=[1], alerts=[2])
    (tmp_path / "out/alerts").chmod(0o710)
    write(tmp_path / "out", reports=[1], alerts=[2])
    assert stat.S_IMODE((tmp_path / "out/alerts").stat().st_mode) == 0o710
