import json
import re
import subprocess
import sys

import polars as pl
import pytest

from seamline.databases.blocks import conform, numbered
from seamline.databases.elasticsearch.placement import Placement
from seamline.databases.elasticsearch.rows import ElasticRows
from seamline.databases.mysql.schema import sql_folder
from seamline.tables import RANGES, STORED, Kind

VERSION_1_IDS = ["ranges", "input_ranges", "log_records", "reports", "alerts", "clients", "networks"]
SQL_TYPES = {
    Kind.ADDRESS: "VARCHAR(45)",
    Kind.NUMBER: "BIGINT",
    Kind.SECONDS: "DOUBLE",
    Kind.FLAG: "BOOLEAN",
    Kind.TIME: "DATETIME",
    Kind.INSTANT: "DATETIME(6)",
}
SQL = "".join(file.read_text() for file in sorted(sql_folder().glob("*.sql"))).replace("`", "")


def a_row(table):
    return pl.DataFrame({name: [1] for name in table.columns}).cast(table.schema(*table.optional))


@pytest.mark.parametrize("table", STORED.values(), ids=STORED)
def test_the_sql_files_hold_what_is_declared(table):
    body = re.search(rf"EXISTS seamline_{table.name} \((.*?)\n\)", SQL, re.DOTALL)[1]
    types = dict(re.findall(r"^ +([a-z_0-9]+) ([\w()]+)", body, re.MULTILINE))
    types |= re.findall(rf"ALTER TABLE seamline_{table.name} ADD COLUMN (\w+) ([\w()]+)", SQL)
    for name in ("run", "part", "place", "position", "family", "first_key", "nanosecond", "added"):
        types.pop(name, None)
    assert types == {name: SQL_TYPES.get(kind, "LONGTEXT") for name, kind in table.columns.items()}
    assert f"PRIMARY KEY ({', '.join(['run', *table.key, 'part', 'place', 'position'])})" in body

    view = re.findall(rf"VIEW {table.name} AS(.*?);", SQL, re.DOTALL)[-1]
    assert set(re.findall(r"\bt\.(\w+)", view.partition("FROM")[0])) >= set(table.columns)
    assert f"r.job = '{table.job}'" in view


def test_the_sql_files_hold_no_other_table():
    assert set(re.findall(r"EXISTS seamline_(\w+)", SQL)) == {"runs", "leases", *STORED}


@pytest.mark.parametrize(("number", "name"), list(enumerate(VERSION_1_IDS)))
def test_ids_are_those_of_version_1_in_any_order_of_declaration(monkeypatch, number, name):
    monkeypatch.setattr("seamline.databases.elasticsearch.rows.STORED", dict(reversed(STORED.items())))
    [rows] = numbered(conform(STORED[name], a_row(STORED[name])))
    [operation] = ElasticRows(Placement(None, "job", "key", "inlet", ""), "day", 1, 0)._operations(
        name, (7, 8), rows
    )
    assert json.loads(operation.splitlines()[0]) == {"index": {"_id": f"{number}.7.8.0"}}


def test_no_two_tables_share_a_number():
    assert len({table.number for table in STORED.values()}) == len(STORED)


def test_an_undeclared_column_is_not_dropped():
    with pytest.raises(ValueError, match="ranges declares no column country"):
        conform(RANGES, a_row(RANGES).with_columns(country=pl.lit("NZ")))


def test_a_schema_has_only_the_optional_columns_that_are_asked_for():
    assert RANGES.schema(None).names() == ["first", "last"]
    assert RANGES.schema("set").names() == ["first", "last", "set"]
    with pytest.raises(ValueError, match="no optional column country"):
        RANGES.schema("country")


def test_the_declaration_does_not_load_polars():
    check = "import sys, seamline.tables; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
