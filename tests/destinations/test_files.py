import gzip
import os

import polars as pl
import pytest

from seamline.destinations.encode import csv_rows
from seamline.destinations.terminal import for_terminal

LIST = b"10.0.0.0/24\n2001:db8::1\n"
ROWS = [("10.0.0.0", "10.0.0.255"), ("2001:db8::1", "2001:db8::1")]


def test_one_run_writes_each_file_in_the_form_of_its_extension(cli, tmp_path):
    names = ["a.csv", "a.jsonl", "a.parquet", "a.csv.zst", "a.txt.gz"]
    assert cli("ranges", "union", *(f"--to={name}" for name in names), stdin=LIST).stdout == b""
    for name, read in zip(names, [pl.read_csv, pl.read_ndjson, pl.read_parquet, pl.read_csv], strict=False):
        assert read(tmp_path / name).rows() == ROWS
    assert gzip.decompress((tmp_path / "a.txt.gz").read_bytes()).startswith(b"10.0.0.0-10.0.0.255\n")
    assert sorted(os.listdir(tmp_path)) == sorted(names)


def test_a_failed_run_leaves_the_old_file_and_nothing_else(cli, tmp_path):
    (tmp_path / "out").write_text("old")
    cli("ranges", "union", "--to", "out", "--to", "parts/", stdin=LIST + b"bad\n", code=1)
    assert os.listdir(tmp_path) == ["out"]
    assert (tmp_path / "out").read_text() == "old"


@pytest.mark.parametrize("target", ["in/list", "link", "in/"])
def test_a_destination_that_is_an_input_is_refused(cli, tmp_path, target):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/list").write_bytes(LIST)
    (tmp_path / "link").symlink_to("in/list")
    assert b"would overwrite" in cli("ranges", "union", "in", "--to", target, code=2).stderr
    assert (tmp_path / "in/list").read_bytes() == LIST


def test_a_folder_of_parts_is_replaced_but_other_folders_are_not(cli, tmp_path):
    cli("ranges", "union", "--to", "parts/", "--format", "parquet", stdin=LIST)
    assert pl.read_parquet(tmp_path / "parts").rows() == ROWS
    cli("ranges", "union", "--to", "parts/", "--format", "csv", "--allow-empty")
    assert [part.read_text() for part in (tmp_path / "parts").iterdir()] == ["first,last\n"]
    (tmp_path / "parts/notes").write_text("mine")
    assert b"not a part" in cli("ranges", "union", "--to", "parts/", code=2).stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_a_clear_error(cli):
    assert (
        b"/dev/full: No space left" in cli("ranges", "union", "--to", "/dev/full", stdin=LIST, code=1).stderr
    )


def test_text_stays_text():
    cells = ["=1+1", "@x", "+x", "-x", "-", "-33.5", "a"]
    assert csv_rows(pl.DataFrame({"c": cells})).decode().split() == [
        "'=1+1",
        "'@x",
        "'+x",
        "'-x",
        "-",
        "-33.5",
        "a",
    ]
    assert for_terminal(b"\x1b[31ma\x1b]0;x\x07\r\n", coloured=True) == b"\x1b[31ma\\x1b]0;x\\x07\r\n"
    assert for_terminal(b"\x1b[31m\xc2\x9b") == b"\\x1b[31m\\x9b"
