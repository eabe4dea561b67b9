import dataclasses
import pickle
import random
from ipaddress import ip_address

import polars as pl
import pytest

from seamline.databases.mysql.source import open_table
from seamline.engines.local import LocalEngine
from seamline.errors import SeamlineError, UsageError
from tests.databases.jobs import ranges, write

pytestmark = pytest.mark.service


def create(mysql, definition, rows):
    mysql.sql(f"CREATE TABLE `my table` ({definition})")
    marks = ", ".join(["%s"] * len(rows[0]))
    mysql.connection.cursor().executemany(f"INSERT INTO `my table` VALUES ({marks})", rows)
    return f"{mysql.url}?table=my%20table"


def read(url, engine=None, grain=0.0002):
    table = pickle.loads(pickle.dumps(open_table(url)))
    with LocalEngine() as local:
        engine = engine or local
        engine.grain = grain
        return table.read(engine, table.columns).collect()


def rows_of(items):
    return [row for item in items for row in item.rows()]


def test_a_table_is_read_in_slices_in_key_order(mysql, engine):
    rows = [(number % 3 - 1, number**4, 2**32 - 1) for number in range(100)]
    url = create(mysql, "set_id INT, begin INT UNSIGNED, end BIGINT, PRIMARY KEY (set_id, begin)", rows)
    items = read(url, engine)
    assert len(items) > 3 and rows_of(items) == sorted(rows)
    table = open_table(url)
    assert (table.columns, table.estimated_rows) == (["set_id", "begin", "end"], 100)


@pytest.mark.parametrize("kind", ["VARCHAR(20) COLLATE utf8mb4_0900_ai_ci", "VARCHAR(20) CHARSET latin1"])
def test_a_key_of_awkward_text_loses_no_row(mysql, kind):
    rows = [(f"{start}{number}",) for start in ("a'", "B\\", "é", "%s") for number in range(30)]
    url = create(mysql, f"name {kind} PRIMARY KEY", rows)
    assert rows_of(read(url)) == [
        (row["name"],) for row in mysql.sql("SELECT * FROM `my table` ORDER BY name")
    ]


def test_a_packed_address_as_the_key_loses_no_row(mysql):
    chance = random.Random(1)
    packed = sorted({b"\\'\0\n", *(chance.randbytes(chance.choice([4, 16])) for _ in range(300))})
    items = read(create(mysql, "address VARBINARY(16) PRIMARY KEY", [(value,) for value in packed]))
    assert len(items) > 3 and [ip_address(text).packed for (text,) in rows_of(items)] == packed


def test_a_view_gives_every_row_in_one_order_however_it_is_sliced(mysql):
    rows = [(number % 40, None if number % 7 else "x") for number in range(200)]
    create(mysql, "a INT, b TEXT", rows)
    mysql.sql("CREATE VIEW mine AS SELECT * FROM `my table`")
    sliced, whole = (rows_of(read(f"{mysql.url}?table=mine", grain=grain)) for grain in (0.0002, 1))
    assert sliced == whole and sorted(whole, key=repr) == sorted(rows, key=repr)


def test_addresses_of_every_type_come_as_text_or_integers(mysql):
    kinds = "a BINARY(4), b BINARY(16), c DECIMAL(39, 0), d BIGINT UNSIGNED, e VARBINARY(43), f BLOB, g INT"
    row = (
        b"ABCD",
        ip_address("::ffff:1.2.3.4").packed,
        2**128 - 1,
        2**64 - 1,
        b"192.168.100.0/24",
        b"Asia",
        None,
    )
    assert rows_of(read(create(mysql, kinds, [row]))) == [
        ("65.66.67.68", "::ffff:1.2.3.4", str(2**128 - 1), str(2**64 - 1), "192.168.100.0/24", "Asia", None)
    ]


def test_values_of_any_length_and_bytes_come_whole(mysql):
    texts = [None, "", "é" * 200, "x" * 70_000, "y" * (9 << 20), "z" * (17 << 20), "last"]
    rows = [(number, text, b"a\xff" if number else None) for number, text in enumerate(texts)]
    url = create(mysql, "id INT PRIMARY KEY, label LONGTEXT, raw BLOB", rows)
    assert rows_of(read(url, grain=1)) == [(number, text, raw and "a\\xff") for number, text, raw in rows]


def test_an_error_after_the_first_rows_fails_the_read(mysql):
    create(
        mysql, "id INT PRIMARY KEY, a BIGINT", [(number, number // 5000 * 2**62) for number in range(5001)]
    )
    mysql.sql("CREATE VIEW mine AS SELECT id, a * 4 AS a FROM `my table`")
    table = dataclasses.replace(
        open_table(f"{mysql.url}?table=mine"), key=("id",)
    )  # so that nothing is sorted
    with LocalEngine() as engine, pytest.raises(SeamlineError, match="out of range"):
        table.read(engine, table.columns).collect()


def test_ipv4_padded_to_sixteen_bytes_is_not_taken_for_ipv6(mysql):
    six = (ip_address("2001:db8::").packed, ip_address("2001:db8::ff").packed)
    url = create(mysql, "first BINARY(16), last BINARY(16)", [six])
    assert rows_of(read(url)) == [("2001:db8::", "2001:db8::ff")]
    mysql.sql("INSERT INTO `my table` VALUES (INET6_ATON('1.2.3.4'), INET6_ATON('1.2.3.9'))")
    with pytest.raises(SeamlineError, match="padded with zeros"):
        read(url)


def test_a_stored_dataset_has_the_columns_that_it_was_given(mysql, engine):
    inputs = ranges(3).drop("label").with_columns(set=pl.lit("a"))
    write(mysql.url, "day", ranges=ranges(150), input_ranges=inputs)
    write(mysql.url, "bare", ranges=ranges(0).drop("label"))
    items = read(f"{mysql.url}?dataset=day", engine, 0.0005)
    assert len(items) > 1 and pl.concat(items).equals(ranges(150))
    assert pl.concat(read(f"{mysql.url}?dataset=day&table=input_ranges")).equals(inputs)
    assert open_table(f"{mysql.url}?dataset=bare").columns == ["first", "last"]
    assert read(f"{mysql.url}?dataset=bare") == []


def test_a_dataset_replaced_during_the_read_is_an_error(mysql):
    write(mysql.url, ranges=ranges(5))
    table = open_table(f"{mysql.url}?dataset=day")
    write(mysql.url, ranges=ranges(5))
    with LocalEngine() as engine, pytest.raises(SeamlineError, match="replaced while it was read"):
        table.read(engine, table.columns).collect()


def test_what_is_missing_is_named(mysql):
    with pytest.raises(UsageError, match=r"\?table=NAME or \?dataset=NAME"):
        open_table(mysql.url)
    with pytest.raises(SeamlineError, match="holds no datasets"):
        open_table(f"{mysql.url}?dataset=day")
    with pytest.raises(SeamlineError, match=r"no`ne' doesn't exist"):
        open_table(f"{mysql.url}?table=no`ne")
    write(mysql.url, ranges=ranges(1))
    with pytest.raises(SeamlineError, match="no such dataset of ranges; the latest are: day"):
        open_table(f"{mysql.url}?dataset=night")


def test_a_key_with_zero_dates_loses_no_row(mysql):
    mysql.sql("SET sql_mode = ''")
    rows = [(day, number) for day in ("0000-00-00", "2020-00-00", "2020-01-01") for number in range(50)]
    items = read(create(mysql, "day DATE, number INT, PRIMARY KEY (day, number)", rows))
    assert len(items) > 3 and rows_of(items) == rows


def test_a_key_of_long_decimals_is_cut_exactly(mysql):
    rows = [(str(2**127 + number),) for number in range(100)]
    items = read(create(mysql, "address DECIMAL(39, 0) PRIMARY KEY", rows))
    assert len(items) > 3 and rows_of(items) == rows


def test_a_column_name_is_not_taken_for_a_placeholder(mysql):
    rows = [(number,) for number in range(100)]
    assert rows_of(read(create(mysql, "`100%sure` INT PRIMARY KEY", rows))) == rows


def test_a_key_that_the_server_made_up_is_not_a_column(mysql):
    mysql.sql("SET sql_generate_invisible_primary_key = ON")
    rows = [(200 - number, 300) for number in range(100)]
    url = create(mysql, "a INT, b INT", rows)
    assert open_table(url).columns == ["a", "b"] and rows_of(read(url)) == rows
