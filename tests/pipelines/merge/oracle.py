"""Random logs whose records are known, and the order that they must come out in."""

import gzip
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

# Each day has what is hard about a clock: a repeated hour in New York, or New Year.
STARTS = [datetime(2023, 11, 5, 4, 30, tzinfo=UTC), datetime(2023, 12, 31, 23, 50, tzinfo=UTC)]
OPTIONS = {"zones": ("*-ny=America/New_York",), "year": 2023}
NEW_YORK = ZoneInfo("America/New_York")
MIXED = ["%F %T", "[%d/%b/%Y:%T +0000]", "%b %e %T"]
SLOW = "# Time: {time:%FT%T}Z\n# User@Host: a\n# Query_time: 1\nuse db;\nSET timestamp={epoch};\nSELECT x"
WRITERS = {
    "iso": lambda time, level: time.astimezone(timezone(timedelta(hours=2))).isoformat() + f" {level} x",
    "log4j": lambda time, level: f"{level} [{time:%F %T},000] x",
    "json": lambda time, level: f'{{"m":"x","ts":{time.timestamp()},"level":"{level.lower()}"}}',
    "syslog": lambda time, _: f"{time:%b %d %T} host x",
    "ny": lambda time, level: f"{time.astimezone(NEW_YORK):%F %T} [{level.lower()}] x",
    "region": lambda time, _: f"[{time.astimezone(NEW_YORK):%d-%b-%Y %T} America/New_York] x",
    "mixed": lambda time, level: f"{time:{MIXED[time.second % 5 % 3]}} {level} x",
    "cri": lambda time, level: f"{time:%FT%T}.000000000Z stdout F {level} x",
    "slow": lambda time, _: SLOW.format(time=time, epoch=int(time.timestamp())).split("\n", time.second % 2)[
        -1
    ],
}
UNLEVELLED, IN_ORDER = ("syslog", "region", "slow"), ("syslog", "ny", "region", "mixed")
TAILS = [b"\n", b"\n", b"\r\n", b"\n\n", b"\n\tat Main \xff\x00\n", b"\nCaused by: a b 2020-01-01 00:00:00\n"]


class Record(NamedTuple):
    time: datetime
    input: int
    line: int
    text: bytes
    level: str


def _text(style, time, level, random):
    first = WRITERS[style](time, level).encode()
    if style != "cri":
        return first + random.choice(TAILS)
    later = f"\n{time:%FT%T}.500000000Z stdout F ".encode()
    partial = first.replace(b" F ", b" P ") + later + b"WARN the rest"
    return (
        random.choice([first, partial, first + later + b"a.BadError: x" + later + b"\tat Main \xff"]) + b"\n"
    )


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
        if style not in IN_ORDER:  # these take their meaning from file order
            random.choice([list.sort, list.reverse, random.shuffle])(times)
        levels = ["" if style in UNLEVELLED else random.choice(["DEBUG", "INFO", "ERROR"]) for _ in times]
        texts = [_text(style, *pair, random) for pair in zip(times, levels, strict=True)]
        if texts and style != "cri":
            texts[0] = random.choice([b"", b"banner\n\n" * 9]) + texts[0]
        line = 1
        for time, text, level in zip(times, texts, levels, strict=True):
            records.append(Record(time, number, line, text, level.lower()))
            line += text.count(b"\n")
        content = random.choice([b"", b"\xef\xbb\xbf"]) + b"".join(texts)
        if not content.endswith(b"\n\n") and random.random() < 0.5:
            content = content.removesuffix(b"\n")
        paths.append(folder / f"{number}-{style}")
        paths[-1].write_bytes(gzip.compress(content) if random.random() < 0.2 else content)
    return paths, sorted(records)
