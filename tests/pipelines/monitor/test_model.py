"""A writer, every kind of rotation and kills, in random order. Each line must be counted exactly once."""

import gzip
import random
import shutil
import time
from collections import Counter
from itertools import chain

import pytest

from seamline.pipelines.monitor.following.follower import Follower, Memory
from tests.pipelines.monitor.rig import line
from tests.pipelines.monitor.test_session import eventually, running

KEPT = 40  # rotated files, which is more than any run makes


class Server:
    """Each step yields wherever a monitor could catch it half done."""

    def __init__(self, folder, dice, header=b""):
        self.dice, self.header, self.written = dice, header, 0
        self.log, self.old = folder / "a.log", folder / dice.choice([".", ".", "old"])
        self.old.mkdir(exist_ok=True)
        self.is_dated, self.rotations = dice.random() < 0.3, 0
        self.log.write_bytes(header)

    def step(self):
        steps = [self.write, self.rename, self.copy_and_truncate, self.compress, self.mirror]
        return self.dice.choices(steps, [5, 1, 1, 1, 1])[0]()

    def lines(self):
        first, self.written = self.written, self.written + self.dice.choice([1, 1, 2, 30])
        return b"".join(line(number // 4, f"n{number}") for number in range(first, self.written))

    def write(self, path=None):
        lines = self.lines()
        cut = self.dice.randrange(len(lines))
        with (path or self.log).open("ab", buffering=0) as file:
            for piece in (lines[:cut], lines[cut:]):
                file.write(piece)
                yield

    def rename(self):
        rotated = self.log.rename(self.make_room())
        yield
        if self.dice.random() < 0.5:
            yield from self.write(rotated)
        self.log.write_bytes(self.header)

    def copy_and_truncate(self):
        rotated, content = self.make_room(), self.log.read_bytes()
        rotated.write_bytes(content[: len(content) // 2])
        yield
        with rotated.open("ab") as file:
            file.write(content[len(content) // 2 :])
        yield
        self.log.write_bytes(self.header)

    def compress(self):
        for plain in [path for path in self.old.glob("a.log?*") if path.suffix != ".gz"]:
            packed, archive = gzip.compress(plain.read_bytes()), plain.with_name(plain.name + ".gz")
            archive.write_bytes(packed[: len(packed) // 2])
            yield
            archive.write_bytes(packed)
            plain.unlink()

    def mirror(self):
        part = shutil.copy(self.log, self.log.with_name(".a.log.Xq3"))
        yield from self.write(part)
        part.rename(self.log)

    def make_room(self):
        self.rotations += 1
        if self.is_dated:
            return self.old / f"a.log-202403{self.rotations:02}"
        for age in range(KEPT, 0, -1):
            for suffix in ("", ".gz"):
                if (path := self.old / f"a.log.{age}{suffix}").exists():
                    path.rename(self.old / f"a.log.{age + 1}{suffix}")
        return self.old / "a.log.1"


class Reader:
    """A follower whose lines count only once they are saved together with its places."""

    def __init__(self, pattern):
        self.pattern, self.places, self.saved, self.since, self.now = pattern, {}, [], None, 0
        self.start()

    def start(self):
        memory = None if self.since is None else Memory(dict(self.places), self.since)
        self.follower, self.feeds, self.lines = Follower([self.pattern], True, memory), [], []
        self.since = self.follower.since
        self.look()
        self.save()

    def look(self):
        self.now += 0.5
        self.feeds += self.follower.discover(self.now)

    def read(self):
        for feed in self.feeds:
            while feed.behind:
                self.lines += feed.read().splitlines(keepends=True)
                feed.confirm()

    def save(self):
        self.places = {
            key: place for key, place in (self.places | self.follower.take_changes()).items() if place
        }
        self.saved, self.lines = self.saved + self.lines, []

    def kill(self):
        self.follower.close()


@pytest.mark.parametrize("seed", range(150))
def test_the_follower_gives_each_line_once(tmp_path, caplog, seed):
    dice = random.Random(seed)
    header = dice.choice([b"", b"", b"when,what\n", b"#Version: 1.0\n#Fields: date time\n"])
    server, reader = (
        Server(tmp_path, dice, header),
        Reader(str(tmp_path / dice.choice(["a.log", "a.log*", "*.log"]))),
    )
    is_up = True
    for _ in range(30):
        for _ in chain(server.step(), [None]):
            if dice.random() < 0.15:
                reader.kill() if is_up else reader.start()
                is_up = not is_up
            for action in (
                dice.sample([reader.look, reader.read, reader.save], dice.randrange(4)) if is_up else ()
            ):
                action()
    if not is_up:
        reader.start()
    for action in (reader.look, reader.read, reader.look, reader.read, reader.save, reader.kill):
        action()
    found = Counter(text for text in reader.saved if text not in header.splitlines(keepends=True))
    assert found == Counter(line(number // 4, f"n{number}") for number in range(server.written))
    assert caplog.messages == [message for message in caplog.messages if "not read" not in message]


@pytest.mark.service
def test_mysql_holds_each_line_once(mysql, tmp_path):
    def stored():
        return Counter(
            section for section, hits in mysql.rows("reports", "section", "hits") for _ in range(hits)
        )

    dice = random.Random(7)
    server = Server(tmp_path, dice)
    arguments = [
        "--follow",
        "a.log",
        "--from-start",
        "--state",
        "state",
        "--to",
        mysql.url,
        "--lateness",
        "0",
    ]
    for is_last in [False] * 5 + [True]:
        with running(
            tmp_path, *arguments, "--interval", "1", "--to", "shown.jsonl"
        ) as process:  # then killed
            while b"writing dataset" not in process.stderr.readline():
                assert process.poll() is None
            for _ in range(12):
                for _ in server.step():
                    time.sleep(dice.choice([0, 0, 0.1, 0.3]))
            if is_last:
                eventually(lambda: len(stored()) == server.written)
                process.terminate()
                assert process.wait() == 0
                break
        for _ in range(8):
            list(server.step())
    assert stored() == Counter(f"/n{number}" for number in range(server.written))
