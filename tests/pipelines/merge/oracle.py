"""Random logs whose records are known, and the order that they must come out in."""

import gzip
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

# Each day has what is hard about a clock: a repeated hour in New York, or New Year.
STARTS = [datetime(2023, 11, 5, 4, 30, tzinfo=UTC), datetime(2023, 12, 31, 23, 50, tzinfo=UTC)]
OPTIONS = {"zones": ("*-ny=America/New_York",), "year": 2023}
WRITERS = {
    "iso": lambda time: time.astimezone(timezone(timedelta(hours=2))).isoformat() + " x",
    "log4j": lambda time: f"WARN [{time:%F %T},000] x",
    "json": lambda time: f'{{"m":"x","ts":{time.timestamp()}}}',
    "syslog": lambda time: f"{time:%b %d %T} host x",
    "ny": lambda time: f"{time.astimezone(ZoneInfo('America/New_York')):%F %T} x",
}
TAILS = [b"\n", b"\n", b"\r\n", b"\n\n", b"\n\tat Main \xff\x00\n", b"\nCaused by: a b 2020-01-01 00:00:00\n"]


class Record(NamedTuple):
    time: datetime
    input: int
    line: int
    text: bytes


def write_logs(folder, random, files, most_records):
    """Return the paths, and their records in order."""
    paths, records, start = [], [], random.choice(STARTS)
    for number in range(files):
        style = random.choice(list(WRITERS))
        steps = random.choice([[0], [0, 1], [0, 1, 240]])
        times, time = [], start
        for _ in range(random.randint(0, most_records)):
            times.append(time)
            time += timedelta(seconds=random.choice(steps))
        if style not in ("syslog", "ny"):  # these take their meaning from file order
            random.choice([list.sort, list.reverse, random.shuffle])(times)
        texts = [WRITERS[style](time).encode() + random.choice(TAILS) for time in times]
        if texts:
            texts[0] = random.choice([b"", b"banner\n\n" * 9]) + texts[0]
        line = 1
        for time, text in zip(times, texts, strict=True):
            records.append(Record(time, number, line, text))
            line += text.count(b"\n")
        content = random.choice([b"", b"\xef\xbb\xbf"]) + b"".join(texts)
        if not content.endswith(b"\n\n") and random.random() < 0.5:
            content = content.removesuffix(b"\n")
        paths.append(folder / f"{number}-{style}")
        paths[-1].write_bytes(gzip.compress(content) if random.random() < 0.2 else content)
    return paths, sorted(records)
