import pickle

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from seamline.pipelines.ranges.attributes import Attributes

SCHEMA = {"country": pl.String, "asn": pl.Int64}
rows = st.tuples(st.sampled_from(["", "NL", None]), st.sampled_from([1, 2, None]))
pieces = st.tuples(st.lists(rows, min_size=3, max_size=6), st.lists(st.integers(0, 2), max_size=8))


@given(st.lists(pieces, min_size=1, max_size=3))
def test_each_range_keeps_its_values(given):
    expected = [table[code] for table, codes in given for code in codes]
    made = [Attributes(pl.DataFrame(table, SCHEMA, orient="row"), np.uint32(codes)) for table, codes in given]
    joined = Attributes.concatenate(made)
    for attributes in (joined, joined.distinct(), pickle.loads(pickle.dumps(joined))):
        assert pl.DataFrame(attributes.columns()).rows() == expected
    assert not joined.distinct().table.is_duplicated().any()
    assert joined.same_as_next().tolist() == list(map(tuple.__eq__, expected, expected[1:]))
