"""Ranges as outputs: tables, and the text forms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from seamline.destinations.base import Form, Output
from seamline.engines.base import Parts
from seamline.kernels.points import FAMILIES, count_addresses
from seamline.kernels.text import Bytes
from seamline.parse.address_text import write_addresses, written
from seamline.pipelines.ranges.model import SET, Block, Ranges
from seamline.pipelines.ranges.options import DEFAULT_NAME
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.rendering.cidr import cidr_blocks
from seamline.pipelines.ranges.seams import in_slices
from seamline.tables import INPUT_RANGES, RANGES

if TYPE_CHECKING:
    import polars as pl

_IPSET_FAMILIES = {4: "inet", 6: "inet6"}
_IPSET_ROOM = 1 << 26  # only a limit: ipset allocates as entries come


def ranges_output(parts: Parts[Ranges], extra: str | None, name: str = DEFAULT_NAME) -> Output:
    """`extra` names the ranges' attribute, `label` or `set`; `name` is for firewall sets."""
    forms = {
        "range": Form(partial(_pairs, b"{}-{}\n")),
        "cidr": Form(partial(_blocks, b"{}/{}\n", 0)),
        "count": Form(_count, finish=_counts),
        "ipset": _ipset(name),
        "nft": _nft(name),
    }
    if extra:
        forms["range"] = Form(partial(_labelled_lines, extra, b"{}-{}", False))
        forms["cidr"] = Form(partial(_labelled_lines, extra, b"{}/{}", True))
    else:
        forms["csv"] = Form(partial(_pairs, b"{},{}\n"), b"first,last\n")
        forms["jsonl"] = Form(partial(_pairs, b'{"first":"{}","last":"{}"}\n'))
    return Output(RANGES.name, parts, partial(_rows, extra), partial(RANGES.schema, extra), forms)


def inputs_output(lists: RangeLists) -> Output:
    """The ranges as they were read. Ask for it before the lists are swept, so that they are read once."""
    blocks, names = lists.hold(), [given.name for given in lists.inputs]
    extra = SET if lists.attribute == SET else None

    def slices(block: Block) -> Iterator[tuple[str, Ranges]]:
        return ((names[block.tally.input], piece) for ranges in block.families for piece in in_slices(ranges))

    def rows(item: tuple[str, Ranges]) -> pl.DataFrame:
        import polars as pl

        return _rows(extra, item[1]).select(pl.lit(item[0]).alias("source"), pl.all())

    return Output(INPUT_RANGES.name, blocks.flat_map(slices), rows, partial(INPUT_RANGES.schema, extra))


def _by_family(ranges: Ranges, make: Callable[[Ranges], pl.DataFrame]) -> pl.DataFrame:
    """`make` gives a table with the `row` of each range. The results of sets mix both families."""
    import polars as pl

    from seamline.pipelines.ranges.sets import SetRanges

    if not isinstance(ranges, SetRanges):
        return make(ranges)
    tables = [(pl.Series(rows), make(own)) for rows, own in ranges.by_family()]
    return pl.concat(table.with_columns(row=rows[table["row"]]) for rows, table in tables).sort(
        "row", maintain_order=True
    )


def _rows(extra: str | None, ranges: Ranges) -> pl.DataFrame:
    import polars as pl

    from seamline.kernels.columns import to_column

    def ends(own: Ranges) -> pl.DataFrame:
        first, last = (to_column(write_addresses(side)) for side in (own.firsts, own.lasts))
        return pl.DataFrame({"first": first, "last": last}).with_row_index("row")

    table = _by_family(ranges, ends).drop("row")
    return table.with_columns(ranges.attributes.column(extra)) if extra and ranges.attributes else table


def _labelled_lines(extra: str, template: bytes, as_blocks: bool, ranges: Ranges) -> bytes:
    """The entry, a tab and the label, which is itself a list that Seamline reads."""
    import polars as pl

    from seamline.kernels.columns import to_column

    def entries(own: Ranges) -> pl.DataFrame:
        addresses, second, rows = cidr_blocks(own) if as_blocks else (own.firsts, own.lasts, range(len(own)))
        return pl.DataFrame({"entry": to_column(write_addresses(addresses, second, template)), "row": rows})

    table = _by_family(ranges, entries)
    assert ranges.attributes is not None
    labels = ranges.attributes.column(extra).str.replace_all(r"\p{Cc}+", " ")[table["row"]]
    return str((table["entry"] + "\t" + labels + "\n").str.join("").item()).encode()


def _pairs(template: bytes, ranges: Ranges) -> Bytes:
    return written(write_addresses(ranges.firsts, ranges.lasts, template))


def _blocks(template: bytes, shortest: int, ranges: Ranges) -> Bytes:
    addresses, lengths, _ = cidr_blocks(ranges, shortest)
    return written(write_addresses(addresses, lengths, template.replace(b"%d", b"%d" % ranges.family)))


def _count(ranges: Ranges) -> tuple[int, int]:
    return ranges.family, count_addresses(ranges.firsts, ranges.lasts)


def _counts(counts: list[Any]) -> bytes:
    return b"".join(
        b"ipv%d %d\n" % (family, sum(size for own, size in counts if own == family)) for family in FAMILIES
    )


def _ipset(name: str) -> Form:
    """Fills a spare set and swaps it in, so that the firewall never sees half a list."""
    header = footer = ""
    for family, word in _IPSET_FAMILIES.items():
        live, spare = f"{name}_v{family}", f"{name}_v{family}_new"
        header += "".join(
            f"create {own} hash:net family {word} maxelem {_IPSET_ROOM} -exist\n" for own in (live, spare)
        )
        header += f"flush {spare}\n"
        footer += f"swap {spare} {live}\ndestroy {spare}\n"
    # hash:net cannot hold a /0.
    return Form(
        partial(_blocks, f"add {name}_v%d_new {{}}/{{}}\n".encode(), 1),
        header.encode(),
        footer=footer.encode(),
    )


def _nft(name: str) -> Form:
    header = f"add table inet {name}\n"
    for family in FAMILIES:
        header += f"add set inet {name} {name}_v{family} {{ type ipv{family}_addr; flags interval; }}\n"
        header += f"flush set inet {name} {name}_v{family}\n"

    def statements(pieces: list[Any]) -> bytes:
        """One for each family: nft takes quadratic time over a statement for each block, and no empty one."""
        elements = {family: b"".join(text for own, text in pieces if own == family) for family in FAMILIES}
        start = f"add element inet {name} {name}_v%d {{\n".encode()
        return b"".join(start % family + text + b"}\n" for family, text in elements.items() if text)

    return Form(
        lambda ranges: (ranges.family, _blocks(b"  {}/{},\n", 0, ranges)), header.encode(), statements
    )
