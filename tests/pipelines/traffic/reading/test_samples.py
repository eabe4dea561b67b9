"""The samples of each format, against every format, in every envelope, and with fields added or removed."""

import json
import random
import re
from datetime import UTC, datetime

import pytest

import seamline
from seamline.fields import COLUMNS, LOGGED
from seamline.kernels.text import lines_of
from seamline.options import TrafficOptions
from seamline.pipelines.traffic.listing import _rows as hits_frame
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.pipelines.traffic.reading.parser import Parser
from seamline.pipelines.traffic.recognising.catalogue import DIALECTS, NAMES, NICKNAMES, PATTERNS, SYNTAXES
from seamline.pipelines.traffic.recognising.samples import SAMPLES
from seamline.sources.rejects import Tally
from tests.parse.wrappers import CARRIED, WRAPPERS, csv_row

FIELDS = [name for name in COLUMNS if name in LOGGED]
CORE = ("time", "client", "path", "status", "bytes")
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: "-".join(sample.formats))


def hits_in(*runs, **options):
    """The fields of each hit, when the parser is given these runs of lines in turn."""
    reading = Reading(TrafficOptions(**options), dimensions=COLUMNS)
    parser = Parser("log", reading)
    frames = [hits_frame(parser.parse(lines_of(run.encode()), Tally(0)), reading) for run in runs]
    return [hit for frame in frames for hit in frame.select(FIELDS).to_dicts()]


def expected(sample):
    absent = {"client": "-", "host": "", "query": "", "agent": "", "referrer": "", "latency": None}
    return absent | sample.values | {"time": datetime.fromisoformat(sample.values["time"]).astimezone(UTC)}


def wrapped(text, wrap):
    return "\n".join(map(wrap, text.split("\n")))


def test_every_format_has_a_sample():
    assert {name for sample in SAMPLES for name in sample.formats} == set(NAMES) - set(NICKNAMES)


@each_sample
def test_a_sample_gives_its_values_at_once_or_line_by_line(sample):
    assert hits_in(sample.text) == hits_in(*sample.text.split("\n")) == [expected(sample)]


@each_sample
def test_only_its_own_format_claims_a_sample(sample):
    names = dict.fromkeys([*PATTERNS, *SYNTAXES, *(dialect.name for dialect in DIALECTS)])
    claimants = {name for name in names if hits_in(sample.text, input_format=name)}
    assert claimants == set(sample.formats)


@each_sample
def test_a_sample_is_read_in_every_envelope(sample):
    found = {name: hits_in(wrapped(sample.text, wrap)) for name, wrap in WRAPPERS.items()}
    found["cell"] = hits_in("pod,line\n" + wrapped(sample.text, lambda line: csv_row("web", line)))
    assert [name for name, hits in found.items() if hits != [expected(sample)]] == []


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_lines_gives_the_same_hits_however_it_is_cut(seed):
    chance = random.Random(seed)
    samples = chance.choices([sample for sample in SAMPLES if "\n" not in sample.text], k=40)
    wraps = [*WRAPPERS.values(), *[str] * 10]
    lines = [chance.choice(wraps)(sample.text) for sample in samples]
    lines[5:5] = ["junk", '2024/03/21 10:00:02 [error] 31#31: *4 failed, request: "GET /a HTTP/1.1"', ""]
    whole = hits_in(lines[0], "\n".join(lines[1:]))
    assert whole == hits_in(*lines)
    assert [[hit[name] for name in CORE] for hit in whole] == [
        [expected(sample)[name] for name in CORE] for sample in samples
    ]


@pytest.mark.parametrize("name", ["vhost_combined", "alb", "s3"])
def test_a_quoted_line_among_bare_ones_does_not_pass_for_one_of_them(name):
    sample = next(sample for sample in SAMPLES if name in sample.formats)
    assert hits_in(sample.text, WRAPPERS["doubled quotes"](sample.text)) == [expected(sample)] * 2


def changed(sample, chance):
    """A sample with one field more or fewer, and the values that may have gone with it."""
    if sample.text.startswith("{"):
        keys = list(json.loads(sample.text).items())
        at = chance.randrange(len(keys))
        keys[at : at + chance.randrange(2)] = chance.choice([[], [("extra", 7)], [("zone", {"a": "b"})]])
        return json.dumps(dict(keys))
    *header, line = sample.text.split("\n")
    gap = "\t" if "\t" in line else " "
    words = line.split(gap) if gap == "\t" else re.findall(r'(?:"[^"]*"|\[[^\]]*\]|\S)+', line)
    at = chance.randrange(len(words) + 1)
    if chance.random() < 0.5:
        words.insert(at, chance.choice(["TLSv1.3", '"a b"', "id=7f", "0.004"]))
    elif not re.fullmatch(r"[\d.-]+", "".join(words[at : at + 1])):  # numbers that shift cannot be told apart
        del words[at : at + 1]
    return "\n".join([*header, gap.join(words)])


@each_sample
def test_a_changed_sample_in_any_envelope_is_read_right_or_refused(sample):
    chance, right = random.Random(sample.text), expected(sample)
    for _ in range(25):
        text = wrapped(changed(sample, chance), chance.choice([str, *CARRIED.values()]))
        try:
            found = hits_in(text)
        except seamline.SeamlineError:
            continue
        for hit in found:
            wrong = [name for name in CORE if hit[name] not in (right[name], "-", 0)]
            # Without a stamp of its own, a line has its envelope's.
            assert not wrong or (wrong == ["time"] and hit["time"].second == 9), text
