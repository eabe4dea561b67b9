"""MySQL's rows, cut by kernels, against an encoder written from the protocol's description."""

import io
import random

import pytest
from mysql.connector import Error

from seamline.databases.mysql import packets

END = b"\xfe\0\0\2\0"


def encoded(value):
    if value is None:
        return b"\xfb"
    size = len(value)
    mark, width = (b"", 1) if size < 251 else (b"\xfc", 2) if size < 1 << 16 else (b"\xfd", 3)
    mark, width = (mark, width) if size < 1 << 24 else (b"\xfe", 8)
    return mark + size.to_bytes(width, "little") + value


def items_of(payloads, width, most=lambda: 1 << 30):
    full = (1 << 24) - 1
    pieces = [payload[at : at + full] for payload in payloads for at in range(0, len(payload) + 1, full)]
    stream = io.BytesIO(b"".join(len(piece).to_bytes(3, "little") + b"\1" + piece for piece in pieces))

    def receive(room):
        received = stream.readinto(room[: most()])
        assert received, "it would wait for ever"
        return received

    return [
        [
            tuple(None if column.is_null[row] else column.texts.item(row) for column in columns)
            for row in range(columns[0].texts.size)
        ]
        for columns in packets.read_rows(receive, width)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_rows_and_items_do_not_depend_on_how_the_bytes_arrive(seed, monkeypatch):
    chance, width = random.Random(seed), 1 + seed % 3
    monkeypatch.setattr(packets, "ITEM_BYTES", chance.randint(4, 2000))
    monkeypatch.setattr(packets, "ITEM_ROWS", chance.randint(1, 20))
    values = [
        None,
        b"\xfe",
        b"\xff\xfb",
        *(chance.randbytes(size) for size in (0, 9, 250, 251, 65_535, 65_536)),
    ]
    rows = [tuple(chance.choices(values, k=width)) for _ in range(seed * 3)]
    payloads = [*(b"".join(map(encoded, row)) for row in rows), END]
    items = items_of(payloads, width)
    assert [row for item in items for row in item] == rows
    assert items_of(payloads, width, lambda: chance.choice([1, 3, 900])) == items


@pytest.mark.parametrize("size", [(1 << 24) - 5, 1 << 24])
def test_a_row_may_fill_a_packet(size):
    value = b"\xff" * size
    assert items_of([encoded(value), encoded(b"next"), END], 1) == [[(value,)], [(b"next",)]]


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"\xff\x25\x05#70100Query was interrupted", "1317.*interrupted"),
        (b"\x09a", "2027"),
        (b"\1ab", "2027"),
    ],
)
def test_an_error_or_a_broken_row_is_raised(payload, cause):
    with pytest.raises(Error, match=cause):
        items_of([encoded(b"a"), payload, END], 1)
