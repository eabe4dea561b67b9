import gzip
import os
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamline.errors import SeamlineError
from seamline.sources import splits
from seamline.sources.files import BOM
from seamline.sources.finding import find_sources, once_each
from seamline.sources.splits import Split


def content_of(split, size=splits.CHUNK_BYTES):
    return [chunk.data[chunk.start : chunk.end].tobytes() for chunk in split.chunks(size)]


@given(
    lines=st.lists(st.sampled_from([b"", b"a", b"bc\r", b"long" * 3000]), max_size=8),
    bom=st.booleans(),
    shares=st.lists(st.one_of(st.floats(0, 1), st.floats(0, 0.001)), max_size=5),
    size=st.sampled_from([3, 7, 5000, 1 << 20]),
)
def test_any_splits_give_each_line_once_and_whole(tmp_path_factory, lines, bom, shares, size):
    content = b"\n".join(lines)
    (path := tmp_path_factory.mktemp("splits") / "file").write_bytes(BOM * bom + content)
    (source,) = find_sources([str(path)])
    cuts = sorted({0, *(int(share * source.size) for share in shares)} - {source.size} | {0})
    chunks = [
        chunk
        for start, end in pairwise([*cuts, None])
        for chunk in content_of(Split(0, source, start, end), size)
    ]
    assert b"".join(chunks) == content
    assert all(chunk.endswith(b"\n") for chunk in chunks[:-1])


def test_a_file_is_read_as_it_was_at_the_start(tmp_path):
    (path := tmp_path / "log").write_bytes(b"one\ntwo\n")
    split = Split(0, *find_sources([str(path)]))
    path.write_bytes(b"one\ntwo\nthree\n")
    assert content_of(split) == [b"one\ntwo\n"]
    path.write_bytes(b"one\n")
    with pytest.raises(SeamlineError, match="log: the file was truncated"):
        content_of(split)
    (tmp_path / "other").write_bytes(b"one\ntwo\n")
    os.replace(tmp_path / "other", path)
    with pytest.raises(SeamlineError, match="log: the file was replaced"):
        content_of(split)


def test_a_damaged_archive_is_named(tmp_path):
    (tmp_path / "log.gz.1").write_bytes(gzip.compress(b"line\n" * 9999)[:-12])
    with pytest.raises(SeamlineError, match=r"log\.gz\.1: the archive is damaged"):
        content_of(Split(0, *find_sources([str(tmp_path)])))


def test_names_globs_and_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("d/b", "d/a/z", "d/a.x", "d/_c", "b[1]", "b1"):
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        (tmp_path / name).write_text("x")
    os.symlink("..", "d/a/loop")
    assert [source.name for source in find_sources(["d", "b[1]", "b[0-9]"])] == [
        "d/_c",
        "d/a/z",
        "d/a.x",
        "d/b",
        "b[1]",
        "b1",
    ]
    assert len(once_each(find_sources(["b1", "./b1", f"file://{tmp_path}/b1"]))) == 1
    with pytest.raises(SeamlineError, match="absent: no such file"):
        find_sources(["absent"])
