import json

import polars as pl
import pytest

import seamline
from seamline.engines.local import LocalEngine
from seamline.kernels.text import spans_of
from seamline.options import ListOptions
from seamline.pipelines.ranges.added import added_lists, load_added
from seamline.pipelines.ranges.reading.finding import find_inputs
from seamline.pipelines.ranges.reading.rows import rows_touching
from seamline.pipelines.ranges.reading.selectors import take_apart

A, B, C = ((f"10.0.{third}.0", f"10.0.{third}.255") for third in (0, 2, 4))
SITES = pl.DataFrame(
    {
        "network": ["10.0.0.0/24", "10.0.2.0/24", "10.0.4.0/24"],
        "floor": [2, 10, None],
        "site": ["Paris", "Lyon", "Nice"],
    }
)
WRITERS = {
    "csv": SITES.write_csv,
    "parquet": SITES.write_parquet,
    "json": SITES.write_json,
    "jsonl": SITES.write_ndjson,
}


@pytest.fixture(params=WRITERS)
def sites(request, tmp_path):
    WRITERS[request.param](path := tmp_path / f"sites.{request.param}")
    return path


def rows(table):
    return pl.DataFrame(table).rows()


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        ("site=Paris,Nice", [A, C]),
        ("Site!=Paris", [B, C]),
        ("site=Paris,nice", [A, C]),
        ("site!=PARIS", [B, C]),
        ("site~^[LN]#floor>3", [B]),
        ("floor=", [C]),
        ("floor<=2", [A]),
        ("columns=network#site=Lyon", [B]),
    ],
)
def test_conditions_keep_rows(sites, selectors, expected):
    assert rows(seamline.union(f"{sites}#{selectors}")) == expected


def test_a_label_belongs_to_its_input(sites, saved):
    other = saved("network,kind,site\n10.0.2.0/24,lab,x\n")
    found = seamline.flatten([f"{sites}#site#site!=Lyon", other], label="kind")
    assert rows(found) == [(*A, "Paris"), (*B, "lab"), (*C, "Nice")]


@pytest.mark.parametrize("selector", ["stie", "stie=Paris", "stie!=Paris", "columns=stie"])
def test_an_unknown_column_lists_the_known_ones(sites, selector):
    with pytest.raises(seamline.UsageError, match=r"stie.*floor.*site"):
        seamline.union(f"{sites}#{selector}")


@pytest.mark.parametrize(
    ("content", "selector"),
    [
        ("x|FR|ipv4|10.0.0.0|256|1|assigned\nx|DE|ipv4|10.0.2.0|256|1|assigned\n", "country=FR"),
        ("10.0.0.0\t10.0.0.255\tFR\n10.0.2.0\t10.0.2.255\tDE\n", "3=FR"),
        ("10.0.0.0/24 head office\n10.0.2.0/24 lab\n", "label=head office"),
        ("one:10.0.0.0-10.0.0.255\ntwo:10.0.2.0-10.0.2.255\n", "name=one"),
        ("type,value\nip,10.0.0.0/24\ndomain,bad.example\n", "type=ip"),
        ('[{"ip":"10.0.0.0/24","tags":["a","b"]},{"ip":"10.0.2.0/24","tags":["c"]}]', "tags=b"),
        ('[{"ip":"10.0.0.0/24","tags":[]},{"ip":"10.0.2.0/24","tags":["c","b"]}]', "tags!=b"),
        ('[{"ip":"10.0.0.0/24","as":{"n":1}},{"ip":"10.0.2.0/24","as":{"n":2}}]', "as.n=1"),
        ('{"10.0.0.0/24":{"cc":"FR"},"10.0.2.0/24":{"cc":"DE"}}', "cc=FR"),
        ('{"web":["10.0.0.0/24"],"git":["10.0.2.0/24"]}', "key=web"),
        ('{"src":{"ip":"10.0.0.0/24"},"dst":{"ip":"10.0.2.0/24"}}', "columns=src.ip"),
        ('{"a":["10.0.0.0/24"],"b":["10.0.2.0/24"]}', "columns=a"),
        ('{"a":"10.0.0.0","b":"10.0.0.255","c":"10.0.2.0"}', "columns=a,b"),
        ("network,note\n10.0.0.0/24,no #1\n10.0.2.0/24,x\n", r"note=no \#1"),
    ],
)
def test_every_kind_of_list_has_fields(saved, content, selector):
    assert rows(seamline.union(f"{saved(content)}#{selector}")) == [A]


def test_a_row_that_is_cut_short_is_not_merely_left_out(saved):
    listed = saved("network,site\n10.0.0.0/24,Paris\n10.0.")
    with pytest.raises(seamline.SeamlineError, match=":3: "):
        seamline.union(f"{listed}#site=Paris")


@pytest.mark.parametrize("name", ["", "/*.csv"])
def test_folders_and_globs_take_selectors(tmp_path, name):
    for part in range(3):
        SITES[part].write_csv(tmp_path / f"{part}.csv")
    assert rows(seamline.union(f"{tmp_path}{name}#site!=Lyon")) == [A, C]


def test_an_existing_name_is_not_taken_apart(saved):
    saved("10.0.4.0/24\n", "a")
    odd = saved("network,b\n10.0.0.0/24,1\n10.0.2.0/24,2\n", "a#b=1")
    assert rows(seamline.union(odd)) == [A, B]
    assert rows(seamline.union(f"{odd}#b=2")) == [B]


def test_a_mark_in_a_password_is_no_selector():
    name, selectors = take_apart("mysql://u:a#b@db/x?table=t#site")
    assert (name, selectors.label) == ("mysql://u:a#b@db/x?table=t", "site")


def test_added_columns_keep_their_types_and_share_a_pass(sites):
    added = {name: find_inputs([f"{sites}#{name}"]) for name in ("site", "floor")}
    with LocalEngine() as engine:
        assert len(added_lists(engine, added, ListOptions())) == 1
        found = load_added(engine, added, ListOptions()).columns(
            spans_of([b"10.0.2.1", b"10.0.4.1", b"::1", b"x"])
        )
    floors = ["10", ""] if sites.suffix == ".csv" else [10, None]
    assert found.to_dict(as_series=False) == {
        "site": ["Lyon", "Nice", None, None],
        "floor": [*floors, None, None],
    }


def test_lists_that_differ_on_a_type_share_text(saved):
    listed = [saved(json.dumps({"ip": ip, "n": n}), ip) for ip, n in [("10.0.0.1", 7), ("::1", "x")]]
    with LocalEngine() as engine:
        added = load_added(engine, {"n": find_inputs([f"{path}#n" for path in listed])}, ListOptions())
    assert added.columns(spans_of([b"10.0.0.1", b"::1"]))["n"].to_list() == ["7", "x"]


def test_rows_know_their_true_lines(saved):
    table = saved('# top\nnetwork,note\n10.9.0.0/24,"two\nlines"\n\n10.0.0.0/24,here\n', "t.csv")
    nested = saved('{"not 10.0.0.0/24": "it",\n"a": ["10.9.0.0/24",\n"10.0.0.0\\/24",\n"10.0.0.0/24"]}', "j")
    long = saved("10.9.0.0/24\n" * 900_000 + "10.0.0.0/24\n", "long")
    with LocalEngine() as engine:
        found = rows_touching(
            engine, find_inputs([str(table), str(nested), str(long)]), ListOptions(), "10.0.0.9"
        )
    lines = [(table, 6, "here"), (nested, 3, "j"), (nested, 4, "j"), (long, 900_001, "long")]
    assert found.rows() == [(str(path), line, *A, label) for path, line, label in lines]


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ndjson])
def test_an_object_is_not_compared_with_a_word(write, tmp_path):
    countries = [{"code": "GB"}, {"code": "FR"}, None]
    write(SITES.with_columns(country=pl.Series(countries)), path := tmp_path / "geo")
    with pytest.raises(seamline.UsageError, match=r"country holds several values .*country\.code"):
        seamline.union(f"{path}#country!=GB")
    assert rows(seamline.union(f"{path}#country!=")) == [A, B]
    assert rows(seamline.union(f"{path}#country!~GB")) == [B, C]


@pytest.mark.parametrize(
    ("cell", "limit", "cause"),
    [
        ("3/13/2024", "2024-03-14", "holds '3/13/2024', which is not a date"),
        ("20240313", "2024-03-14", "holds '20240313', which is not a date"),
        ("2024-03-15", "20240314", "holds '2024-03-15', which is not a plain number"),
        ("75%", "50", "holds '75%', which is not a plain number"),
        ("02.04.2024", "14.03.2024", "takes a plain number, or a date"),
    ],
)
def test_values_that_have_no_order_are_not_ordered(saved, cell, limit, cause):
    table = saved(f"network;seen\n10.0.0.0/24;{cell}\n")
    with pytest.raises(seamline.UsageError, match=cause):
        seamline.union(f"{table}#seen>={limit}")


def test_dates_are_ordered_and_a_word_among_them_is_no_date(saved):
    lines = ["10.0.0.0/24,2024-03-13", "# new,1 more", "10.0.2.0/24,2024-03-14 10:00", "10.0.4.0/24,never"]
    table = saved("\n".join(["network,seen", *lines]))
    assert rows(seamline.union(f"{table}#seen>=2024-03-14")) == [B]
