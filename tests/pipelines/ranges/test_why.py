import random

import pytest

import seamline
from seamline.errors import UsageError
from tests.pipelines.ranges import oracle
from tests.pipelines.ranges.test_algebra import random_lists


@pytest.mark.parametrize("seed", range(3))
def test_each_row_that_touches_is_named_by_its_line(tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)
    chance, (*lists, asked) = random.Random(seed), random_lists(seed)
    files = {
        name: [row for entry in entries for row in [*[None] * chance.randrange(3), entry]]
        for name, entries in zip("ab", lists, strict=True)
    }
    for name, rows in files.items():
        lines = [oracle.line(row) if row else chance.choice(["", "# note"]) for row in rows]
        (tmp_path / name).write_text("\r\n".join(lines), newline="")
    for family, first, last in asked:
        expected = [
            (name, line, oracle.text(family, row[1]), oracle.text(family, row[2]), name)
            for name, rows in files.items()
            for line, row in enumerate(rows, 1)
            if row and row[0] == family and row[1] <= last and row[2] >= first
        ]
        found = seamline.why(oracle.line((family, first, last)), "a", "b")
        assert [tuple(row.values()) for row in found.to_pylist()] == expected


def test_the_entry_comes_first():
    with pytest.raises(UsageError, match=r"blocklist\.txt"):
        seamline.why("blocklist.txt", "192.0.2.1")
