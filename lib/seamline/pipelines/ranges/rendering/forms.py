"""Ranges as outputs: tables, and the text forms. Only tables and templates load Polars."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from seamline.destinations.base import Form, Output
from seamline.engines.base import Parts
from seamline.kernels.points import FAMILIES, count_addresses
from seamline.kernels.text import Bytes
from seamline.parse.address_text import write_addresses, written
from seamline.pipelines.ranges.model import SET, Block, Ranges
from seamline.pipelines.ranges.options import DEFAULT_NAME, TEMPLATE, FormOptions, Template
from seamline.pipelines.ranges.reading.inputs import RangeLists
from seamline.pipelines.ranges.rendering.cidr import cidr_blocks
from seamline.pipelines.ranges.rendering.firewalls import ipset_form, nft_form
from seamline.pipelines.ranges.seams import in_slices
from seamline.tables import INPUT_RANGES, RANGES

if TYPE_CHECKING:
    import polars as pl


def ranges_output(
    parts: Parts[Ranges], extra: str | None, name: str = DEFAULT_NAME, options: FormOptions | None = None
) -> Output:
    """`extra` names the ranges' attribute, `label` or `set`; `name` is for firewall sets."""
    options = options or FormOptions()
    forms = {
        "range": Form(partial(_pairs, b"{}-{}\n")),
        "cidr": Form(_blocks),
        "count": Form(_count, finish=_counts),
        "ipset": ipset_form(name, options),
        "nft": nft_form(name, options),
    }
    if extra:  # the entry, a tab and the label, which is itself a list that Seamline reads
        forms["range"] = template_form(Template("{first}-{last}\t{label}"), extra)
        forms["cidr"] = template_form(Template("{cidr}\t{label}"), extra)
    else:
        forms["csv"] = Form(partial(_pairs, b"{},{}\n"), b"first,last\n")
        forms["jsonl"] = Form(partial(_pairs, b'{"first":"{}","last":"{}"}\n'))
    if options.template:
        forms[TEMPLATE] = template_form(options.template, extra)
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


def template_form(template: Template, extra: str | None) -> Form:
    def encode(ranges: Ranges) -> bytes:
        from seamline.pipelines.ranges.rendering.templates import fill_template

        return fill_template(template, extra, ranges)

    return Form(encode)


def _rows(extra: str | None, ranges: Ranges) -> pl.DataFrame:
    from seamline.pipelines.ranges.rendering.templates import range_rows

    return range_rows(extra, ranges)


def _pairs(template: bytes, ranges: Ranges) -> Bytes:
    return written(write_addresses(ranges.firsts, ranges.lasts, template))


def _blocks(ranges: Ranges) -> Bytes:
    addresses, lengths, _ = cidr_blocks(ranges)
    return written(write_addresses(addresses, lengths, b"{}/{}\n"))


def _count(ranges: Ranges) -> tuple[int, int]:
    return ranges.family, count_addresses(ranges.firsts, ranges.lasts)


def _counts(counts: list[Any]) -> bytes:
    return b"".join(
        b"ipv%d %d\n" % (family, sum(size for own, size in counts if own == family)) for family in FAMILIES
    )
