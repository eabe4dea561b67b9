"""Range algebra, one address at a time. A range is (family, first, last)."""

import ipaddress

from hypothesis import strategies as st

TOP = {4: 2**32 - 1, 6: 2**128 - 1}
# Each neighbourhood is a few addresses at an edge of a space, or across a word boundary.
NEIGHBOURHOODS = {4: (0, 2**31 - 3, 2**32 - 6), 6: (0, 2**63 - 3, 2**64 - 3, 2**127 - 3, 2**128 - 6)}
POINTS = {
    family: [base + step for base in bases for step in range(6)] for family, bases in NEIGHBOURHOODS.items()
}


def text(family, number):
    return str((ipaddress.IPv4Address if family == 4 else ipaddress.IPv6Address)(number))


def line(entry):
    family, first, last = entry
    return f"{text(family, first)}-{text(family, last)}"


@st.composite
def one_range(draw):
    family = draw(st.sampled_from([4, 6]))
    start = draw(st.integers(0, len(POINTS[family]) - 1))
    length = draw(st.one_of(st.integers(0, 3), st.integers(0, 30)))
    return family, POINTS[family][start], POINTS[family][min(start + length, len(POINTS[family]) - 1)]


def inputs(least=1):
    return st.lists(st.lists(one_range(), max_size=10), min_size=least, max_size=3)


def cells():
    """Each listed address, and each gap between them as one cell, since no range ends inside a gap."""
    for family, points in POINTS.items():
        for point, following in zip(points, [*points[1:], TOP[family] + 1], strict=True):
            yield family, point, point
            if following > point + 1:
                yield family, point + 1, following - 1


def solve(lists, verdict):
    """Join touching cells of equal verdict. A verdict on the (input, row, range)s of a cell may be None."""
    pieces = []
    for family, first, last in cells():
        covering = [
            (number, row, entry)
            for number, entries in enumerate(lists)
            for row, entry in enumerate(entries)
            if entry[0] == family and entry[1] <= first <= entry[2]
        ]
        if (value := verdict(covering)) is None:
            continue
        if pieces and pieces[-1][0] == family and pieces[-1][2] + 1 == first and pieces[-1][3] == value:
            pieces[-1][2] = last
        else:
            pieces.append([family, first, last, value])
    return [(text(family, first), text(family, last), value) for family, first, last, value in pieces]


def depth_operation(operation, lists):
    def verdict(covering):
        numbers = {number for number, _, _ in covering}
        depth = len(numbers) if operation.count_by == "input" else len(covering)
        if operation.name == "exclusive" and operation.count_by == "range":
            return covering[0] if depth == 1 else None
        return {
            "exclusive": depth == 1,
            "union": depth >= 1,
            "overlaps": depth >= operation.at_least,
            "intersect": len(numbers) == len(lists),
            "subtract": bool(numbers) and max(numbers) < operation.first_minus,
        }[operation.name] or None

    return [(first, last) for first, last, _ in solve(lists, verdict)]


def label_of(number, row):
    return "abc"[(number + row) % 3]


def flatten(lists):
    def verdict(covering):
        ranked = sorted((entry[2] - entry[1], number, row) for number, row, entry in covering)
        return label_of(*ranked[0][1:]) if ranked else None

    return solve(lists, verdict)


def lookup(lists, address):
    try:
        wanted = ipaddress.ip_address(address)
    except ValueError:
        return ""
    for first, last, label in flatten(lists):
        first, last = ipaddress.ip_address(first), ipaddress.ip_address(last)
        if first.version == wanted.version and first <= wanted <= last:
            return label
    return ""
