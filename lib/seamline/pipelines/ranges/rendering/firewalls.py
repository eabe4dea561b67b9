"""Files that ipset and nft load. They touch only the sets of the families that were asked for."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from seamline.destinations.base import Form
from seamline.errors import SeamlineError, notes
from seamline.kernels.text import Bytes
from seamline.parse.address_text import write_addresses, written
from seamline.pipelines.ranges.model import Ranges
from seamline.pipelines.ranges.options import FormOptions
from seamline.pipelines.ranges.rendering.cidr import cidr_blocks

_IPSET_FAMILIES = {4: "inet", 6: "inet6"}
_IPSET_DEFAULT = 1 << 16
_IPSET_ROOM = 1 << 26  # only a limit: ipset allocates as entries come


class _Elements(NamedTuple):
    family: int
    blocks: int
    text: Bytes


def ipset_form(name: str, options: FormOptions) -> Form:
    # hash:net cannot hold a /0.
    lines = partial(_elements, f"add {name}_v%d_new {{}}/{{}}\n".encode(), 1)
    return Form(lines, finish=partial(_ipset_commands, name, options))


def nft_form(name: str, options: FormOptions) -> Form:
    header = f"add table inet {name}\n"
    for family in options.families:
        header += f"add set inet {name} {name}_v{family} {{ type ipv{family}_addr; flags interval; }}\n"
        header += f"flush set inet {name} {name}_v{family}\n"
    return Form(partial(_elements, b"  {}/{},\n", 0), header.encode(), partial(_nft_statements, name))


def _elements(template: bytes, shortest: int, ranges: Ranges) -> _Elements:
    addresses, lengths, _ = cidr_blocks(ranges, shortest)
    text = write_addresses(addresses, lengths, template.replace(b"%d", b"%d" % ranges.family))
    return _Elements(ranges.family, len(lengths), written(text))


def _ipset_commands(name: str, options: FormOptions, pieces: Sequence[_Elements]) -> bytes:
    """Fills a spare set and swaps it in, so that the firewall never sees half a list."""
    sizes = [sum(own.blocks for own in pieces if own.family == family) for family in options.families]
    maxelem, before, after = _maxelem(options.maxelem, max(sizes)), "", ""
    for family in options.families:
        live, spare = f"{name}_v{family}", f"{name}_v{family}_new"
        for own in (live, spare):
            before += f"create {own} hash:net family {_IPSET_FAMILIES[family]} maxelem {maxelem} -exist\n"
        before += f"flush {spare}\n"
        after += f"swap {spare} {live}\ndestroy {spare}\n"
    return b"".join([before.encode(), *(own.text.data for own in pieces), after.encode()])


def _maxelem(asked: int | None, entries: int) -> int:
    """`create -exist` accepts only a set with the same `maxelem`, so ipset's default is the best guess."""
    if asked and entries > asked:
        raise SeamlineError(f"{entries} entries do not fit --maxelem {asked}; raise it, or use --max-entries")
    if asked or entries <= _IPSET_DEFAULT:
        return asked or _IPSET_DEFAULT
    notes.warning(
        f"{entries} entries are too many for a default ipset, so the sets get maxelem {_IPSET_ROOM}, and "
        "ipset loads them only over sets of that size; --maxelem fixes the size"
    )
    return _IPSET_ROOM


def _nft_statements(name: str, pieces: Sequence[_Elements]) -> bytes:
    """One for each family: nft takes quadratic time over a statement for each block, and no empty one."""
    statements = []
    for family in _IPSET_FAMILIES:
        if text := b"".join(own.text.data for own in pieces if own.family == family):
            statements += [f"add element inet {name} {name}_v{family} {{\n".encode(), text, b"}\n"]
    return b"".join(statements)
