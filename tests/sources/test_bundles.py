import gzip
import io
import tarfile
import zipfile

import pytest

import seamline
from seamline.errors import SeamlineError
from seamline.sources import bundles
from seamline.sources.finding import find_sources, hold_pipes, once_each
from seamline.sources.splits import Split


def tar_of(files, mode="w"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as bundle:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(text), 1_700_000_000
            bundle.addfile(info, io.BytesIO(text))
    return content.getvalue()


def zip_of(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, text in files.items():
            bundle.writestr(zipfile.ZipInfo(name, (2023, 11, 14, 22, 13, 20)), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


PACKERS = {
    "tar": tar_of,
    "tar.gz": lambda files: tar_of(files, "w:gz"),
    "tbz2": lambda files: tar_of(files, "w:bz2"),
    "bin": lambda files: tar_of(files, "w:xz"),
    "zip": zip_of,
}


def text_of(source):
    return b"".join(chunk.data[chunk.start : chunk.end].tobytes() for chunk in Split(0, source).chunks(700))


@pytest.fixture
def find(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_and_find(content, name="b", skip=()):
        (tmp_path / name).write_bytes(content)
        return find_sources([name], skip)

    return write_and_find


@pytest.mark.parametrize("suffix", PACKERS)
def test_members_are_named_below_their_bundle_in_path_order(find, tmp_path, suffix):
    long = b"line\n" * 1024
    files = {"./z.log": long, "a/old.gz": gzip.compress(b"old\n"), "../../out": b"x\n", "a/.DS_Store": b"\1"}
    files |= {"a/inner.zip": zip_of({"deep": b"deep\n"}), "empty": b"", "core/dump": b"\2"}
    sources = find(PACKERS[suffix](files), f"b.{suffix}", skip=["core"])
    assert [(source.name.removeprefix(f"b.{suffix}/"), text_of(source)) for source in sources] == [
        ("a/inner.zip/deep", b"deep\n"),
        ("a/old.gz", b"old\n"),
        ("empty", b""),
        ("out", b"x\n"),
        ("z.log", long),
    ]
    assert {source.modified for source in sources} == {1_700_000_000}
    assert [path.name for path in tmp_path.iterdir()] == [f"b.{suffix}"]
    assert len(once_each(find_sources([f"b.{suffix}", f"./b.{suffix}"], ["core"]))) == len(sources)


def test_tasks_of_any_engine_read_members(find, engine):
    held = hold_pipes(engine, find(PACKERS["tar.gz"]({"a": b"one\n", "b.gz": gzip.compress(b"two\n")})))
    assert engine.spread(held).map(lambda source: source.head(99)[0]).collect() == [b"one\n", b"two\n"]


def test_a_bundle_of_lists(find):
    find(zip_of({"a.txt": b"10.0.0.0/25\n", "b.txt": b"10.0.0.128/25\n"}))
    assert seamline.union("b").to_pylist() == [{"first": "10.0.0.0", "last": "10.0.0.255"}]


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_bundle_that_is_cut_short_is_refused(find, suffix):
    whole = PACKERS[suffix]({name: name.encode() * 512 for name in "abc"})
    for size in (1024, 1100, 1700, 3072) if suffix == "tar" else (len(whole) - 3, len(whole) - 30):
        with pytest.raises(SeamlineError, match=r"^b: the (bundle|archive)"):
            find(whole[:size])


def test_joined_bundles_lose_no_member_in_silence(find):
    with pytest.raises(SeamlineError, match="more after its end"):
        find(tar_of({"a": b"1"}) + tar_of({"b": b"2"}))


def test_a_huge_header_is_refused_unread(find):
    with pytest.raises(SeamlineError, match="header is over 1 MiB"):
        find(tar_of({"a" * 2**21: b"1"}))


def test_limits(find, monkeypatch):
    nested = b"text\n"
    for _ in range(bundles.DEEPEST + 1):
        nested = zip_of({"in": nested})
    with pytest.raises(SeamlineError, match="nested more than 4 deep"):
        find(nested)
    huge = tarfile.TarInfo("huge")
    huge.size = 5 << 30
    with pytest.raises(SeamlineError, match="unpacks to over 4,096 MiB"):
        find(gzip.compress(huge.tobuf()))
    many = tarfile.TarInfo("empty").tobuf() * 11
    monkeypatch.setattr(bundles, "MOST_MEMBERS", 10)
    with pytest.raises(SeamlineError, match="more than 10 members"):
        find(many + bytes(1024))


def test_a_spreadsheet_is_no_bundle(find):
    (source,) = find(zip_of({"[Content_Types].xml": b"<a/>", "xl/workbook.xml": b"<b/>"}))
    with pytest.raises(SeamlineError, match="spreadsheet"):
        source.head(99)


def test_a_member_given_as_an_input_is_refused_with_the_way_out(tmp_path):
    (tmp_path / "b.zip").write_bytes(zip_of({"a/x.txt": b"10.0.0.1\n"}))
    with pytest.raises(SeamlineError, match=r"b\.zip is a file; give a bundle whole"):
        find_sources([str(tmp_path / "b.zip/a/x.txt")])
