import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamline.kernels import points
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.search import NO_MATCH, Addresses, AddressIndex


def as_points(family, numbers):
    size = points.BITS[family] // 8
    packed = b"".join(number.to_bytes(size) for number in numbers)
    return np.frombuffer(packed, ">u4" if family == 4 else "S16").astype(points.DTYPES[family])


@pytest.mark.parametrize("family", points.FAMILIES)
@given(kept=st.lists(st.booleans(), min_size=7, max_size=7).filter(any))
def test_ranges_that_touch_each_other_or_the_ends_of_the_line(family, kept):
    top = (1 << points.BITS[family]) - 1
    tiles = [
        (0, 0),
        (1, 255),
        (256, 256),
        (257, top // 2),
        (top // 2 + 1, top - 2),
        (top - 1, top - 1),
        (top, top),
    ]
    listed = [tile for tile, is_kept in zip(tiles, kept, strict=True) if is_kept]
    ranges = Ranges(*(as_points(family, ends) for ends in zip(*listed, strict=True)))
    index = AddressIndex.of([ranges], np.arange(len(listed), dtype=np.uint32))

    asked = as_points(family, [end for tile in tiles for end in tile])
    found = index.locate(Addresses(np.full(len(asked), family, np.uint8), *points.high_and_low(asked)))
    assert found.tolist() == [
        listed.index(tile) if tile in listed else NO_MATCH for tile in tiles for _ in tile
    ]
    assert index.ranges(family).firsts.tolist() == ranges.firsts.tolist()
    assert index.ranges(family).lasts.tolist() == ranges.lasts.tolist()
