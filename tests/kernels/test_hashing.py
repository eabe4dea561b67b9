"""The hash tables against a dictionary."""

import random

from seamline.kernels.hashing import Vocabulary
from seamline.kernels.text import spans_of


def test_texts_are_numbered_as_they_first_appear_in_a_table_of_any_size():
    chance, vocabulary, known = random.Random(0), Vocabulary(), {}
    for count in (0, 1, 5000, 20_001, 30_000):
        texts = [b"/%d" % chance.randrange(20_000) * chance.randrange(7) for _ in range(count)]
        assert vocabulary.number(spans_of(texts)).tolist() == [
            known.setdefault(text, len(known)) for text in texts
        ]
    assert vocabulary.text_size == sum(map(len, known))
