import pytest

from seamline.errors import SeamlineError
from seamline.pipelines.monitor.reading.feeds import READ_BYTES
from tests.pipelines.monitor.rig import START, Rig, Scripted, line

ERROR = b"2024/03/01 10:00:02 [error] 31#31: *1 connect() failed\n"


class Watched(Scripted):
    looks = 0

    @property
    def behind(self):
        Watched.looks += 1
        return bool(self.chunks)


def test_a_read_does_not_look_at_every_input():
    rig = Rig(*(Watched(line(0)) for _ in range(200)))
    rig.settle()
    assert rig.watcher.counts["counted"] == 200
    assert Watched.looks <= 3 * 200


def test_an_error_log_ends_nothing_and_is_not_held(caplog):
    rig = Rig(errors := Scripted(ERROR * 3, ERROR * 200, ERROR * 200), Scripted(line(0) * 11))
    rig.settle()
    assert not rig.watcher.inputs[0].intake.unread
    errors.chunks.append(line(1))
    rig.end()
    assert (rig.watcher.counts["rejected"], rig.reports()) == (403, [(0, 12, False)])
    assert caplog.text.count("not recognised as an access log") == 1


def test_held_lines_are_bounded_in_bytes():
    rig = Rig(Scripted(*[b"x" * (READ_BYTES // 2) + b"\n"] * 2))
    rig.settle()
    assert (rig.watcher.inputs[0].intake.unread, rig.watcher.counts["rejected"]) == (b"", 2)


def test_ambiguous_dates_are_rejected_with_one_remark(caplog):
    rows = b"01/02/2024 10:00:00,/a,200\n" * 120
    rig = Rig(Scripted(b"time,path,status\n" + rows, rows), Scripted(line(0)))
    rig.end()
    assert rig.watcher.counts["counted"] == 1
    assert rig.watcher.counts["rejected"] >= 240
    assert caplog.text.count("its lines are rejected") == 1


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_a_changed_header_is_learnt(size):
    lines = ["time,path,status", f"{START},/a,200", "status,time,path", f"500,{START},/b", f"500,{START},/b"]
    chunks = ["".join(f"{one}\n" for one in lines[at : at + size]).encode() for at in range(0, 5, size)]
    rig = Rig(Scripted(*chunks))
    rig.end()
    found = [(row["section"], row["status"], row["hits"]) for row in rig.rows("reports")]
    assert found == [("/a", 200, 1), ("/b", 500, 2)]


def test_a_strict_input_is_refused_only_at_its_start():
    rig = Rig()
    rig.watcher.add([Scripted(line(0), ERROR * 200)])
    rig.settle()
    assert rig.watcher.counts["rejected"] == 200
    rig.watcher.add([Scripted(ERROR * 200)])
    with pytest.raises(SeamlineError, match="not recognised"):
        rig.settle()
