import ipaddress
import random
import subprocess

import narwhals as nw
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamline.engines.local import LocalEngine
from seamline.options import ListOptions, Operation
from seamline.pipelines.ranges import algebra
from seamline.pipelines.ranges.flatten import flatten
from seamline.pipelines.ranges.lookup import join as lookup
from seamline.pipelines.ranges.lookup.inputs import read_table
from seamline.pipelines.ranges.options import LookupOptions
from seamline.pipelines.ranges.questions.compare import compare
from seamline.pipelines.ranges.reading.finding import find_inputs
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.rendering.forms import ranges_output
from seamline.sources.finding import find_sources
from tests.pipelines.ranges import oracle
from tests.services.fixtures import program

OPERATIONS = [
    Operation("exclusive"),
    Operation("exclusive", count_by="input"),
    Operation("union"),
    Operation("overlaps", 2),
    Operation("overlaps", 3),
    Operation("overlaps", 2, "input"),
    Operation("intersect"),
    Operation("subtract", first_minus=1),
]
# From a partition for each range and splits of a few bytes, to one of each.
grains = st.sampled_from([1e-7, 1e-5, 3e-5, 1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lists")


def read(engine, folder, lists, labelled=False):
    paths = [folder / f"{number}.txt" for number in range(len(lists))]
    for number, (path, entries) in enumerate(zip(paths, lists, strict=True)):
        path.write_text(
            "".join(f"{oracle.line(e)},{oracle.label_of(number, row)}\n" for row, e in enumerate(entries))
        )
    return RangeLists(engine, find_inputs(list(map(str, paths))), ListOptions(allow_empty=True), labelled)


def rows(parts, extra=None):
    output = ranges_output(parts, extra)
    return [row for table in output.parts.map(output.rows).stream() for row in table.rows()]


def local(grain):
    engine = LocalEngine()
    engine.grain = max(grain, 2e-6)
    return engine


def random_lists(seed):
    chance = random.Random(seed)

    def entry(family):
        start = chance.randrange(len(points := oracle.POINTS[family]))
        return family, points[start], points[min(start + chance.choice([0, 1, 2, 9]), len(points) - 1)]

    return [[entry(family) for family in (4, 6) * 4] for _ in range(3)]


@pytest.mark.parametrize("operation", OPERATIONS, ids=str)
@given(lists=oracle.inputs(), grain=grains)
def test_each_operation_matches_the_oracle(folder, operation, lists, grain):
    with local(grain) as engine:
        assert rows(algebra.apply(operation, read(engine, folder, lists))) == oracle.depth_operation(
            operation, lists
        )


@given(lists=oracle.inputs(), grain=grains)
def test_flatten_matches_the_oracle(folder, lists, grain):
    with local(grain) as engine:
        assert rows(flatten(read(engine, folder, lists, True)), "label") == oracle.flatten(lists)


@pytest.mark.parametrize("operation", [OPERATIONS[0], OPERATIONS[-1]], ids=str)
def test_both_engines_with_many_cuts(engine, folder, operation):
    engine.grain, lists = 4e-5, random_lists(1)
    assert rows(algebra.apply(operation, read(engine, folder, lists))) == oracle.depth_operation(
        operation, lists
    )


def test_spilled_parts_give_the_same_result(folder):
    lists = random_lists(2)
    with LocalEngine(memory=0) as engine:
        engine.grain = 2e-5
        assert rows(flatten(read(engine, folder, lists, True)), "label") == oracle.flatten(lists)


@given(lists=oracle.inputs(2), grain=grains)
def test_compare_counts_shared_addresses(folder, lists, grain):
    def size(chosen, family):
        ends = [
            list(map(ipaddress.ip_address, e)) for e in oracle.depth_operation(Operation("intersect"), chosen)
        ]
        return sum(int(last) - int(first) + 1 for first, last in ends if f"ipv{first.version}" == family)

    with local(grain) as engine:
        table = compare(read(engine, folder, lists))
    assert len(table) >= any(lists)
    for a, b, family, size_a, size_b, shared, share_of_a, _ in table.rows():
        one, other = (lists[int(name[-5])] for name in (a, b))
        assert [int(size_a), int(size_b), int(shared)] == [
            size(pair, family) for pair in ([one], [other], [one, other])
        ]
        assert share_of_a == int(shared) / max(int(size_a), 1)


@given(
    sets=st.lists(oracle.inputs(2).map(lambda lists: lists[:2]), min_size=1, max_size=3),
    grain=grains,
    operation=st.sampled_from(OPERATIONS),
)
def test_each_set_is_solved_alone(sets, grain, operation):
    names = ["9", "10", "blue"]
    tables = [
        pl.DataFrame(
            [(name, oracle.line(e)) for name, lists in zip(names, sets, strict=False) for e in lists[number]],
            {"id": pl.String, "range": pl.String},
            orient="row",
        )
        for number in range(2)
    ]
    with local(grain) as engine:
        lists = RangeLists(
            engine,
            find_inputs([nw.from_native(table.lazy()) for table in tables]),
            ListOptions(set_column="id", allow_empty=True),
        )
        found = rows(algebra.apply(operation, lists), "set")
    assert found == [
        (*ends, name)
        for name, own in zip(names, sets, strict=False)
        for ends in oracle.depth_operation(operation, own)
    ]


@pytest.mark.parametrize("broadcast", [True, False])
def test_lookup_keeps_order_by_either_join(engine, folder, broadcast):
    lists = random_lists(3)
    addresses = [
        oracle.text(family, point) for family, points in oracle.POINTS.items() for point in points
    ] * 2 + ["host"]
    random.Random(0).shuffle(addresses)
    (folder / "addresses").write_text("\n".join(addresses))
    engine.grain = 1e-4
    join = lookup.RangeJoin.prepare(read(engine, folder, lists, True), broadcast=broadcast)
    expected = [(address, oracle.lookup(lists, address)) for address in addresses]
    batches, _ = read_table(engine, find_sources([str(folder / "addresses")]), LookupOptions())
    found = join.over_batches(batches).collect()
    assert [row for own in found for row in own.own.with_columns(own.added["label"]).rows()] == expected
    frame = engine.spread([pl.DataFrame({"ip": addresses})]).frame(pl.Schema({"ip": pl.String}))
    labelled = join.over_frame(frame, "ip", notes_strangers=True)
    assert sorted(pl.concat(engine.rows(labelled).collect()).rows()) == sorted(expected)
    if engine.name == "spark":
        plan = labelled.to_native()._jdf.queryExecution().executedPlan().toString()
        assert "NestedLoop" not in plan
        assert "Cartesian" not in plan


@pytest.mark.parametrize("shape", ["giant", "one /16", "copies"])
def test_skewed_lists_make_even_partitions(tmp_path, shape):
    chance = random.Random(4)
    numbers = [chance.getrandbits(16 if shape == "one /16" else 32) for _ in range(20_000)]
    lines = ["10.0.0.0/8" if shape == "copies" else oracle.text(4, number) for number in numbers]
    (tmp_path / "list").write_text("\n".join(lines + ["0.0.0.0/0"] * (shape == "giant")))
    with local(2000 / 2**18) as engine:
        lists = RangeLists(engine, find_inputs([str(tmp_path / "list")]), ListOptions())
        sizes = (
            algebra.partition(Operation("exclusive"), lists).map(lambda part: len(part.layers[0])).collect()
        )
    assert max(sizes) <= (20 if shape == "copies" else 2500)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("union a b", "a b"),
        ("intersect a b", "--common a b"),
        ("subtract a --minus b", "a --except b"),
        ("exclusive a b --count-by input", "a --diff b"),
    ],
)
def test_agrees_with_iprange(cli, tmp_path, ours, theirs):
    program("iprange")
    chance = random.Random(5)
    for name in "ab":
        firsts = [chance.getrandbits(24) + 2**30 for _ in range(3000)]
        (tmp_path / name).write_text(
            "".join(oracle.line((4, n, n + chance.randrange(5000))) + "\n" for n in firsts)
        )
    expected = subprocess.run(
        ["iprange", *theirs.split(), "--print-suffix-ips", "/32"], cwd=tmp_path, capture_output=True
    )
    assert cli("ranges", *ours.split(), "--format", "cidr").stdout == expected.stdout != b""
