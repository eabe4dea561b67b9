"""The options of the range jobs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import Formatter
from typing import Any

from seamline.errors import UsageError
from seamline.options import ListOptions, Operation
from seamline.options.values import require

FORMS = ("range", "cidr", "csv", "jsonl", "parquet", "count", "ipset", "nft")
SET_FORMS = ("range", "cidr", "csv", "jsonl", "parquet")
TABLE_FORMS = ("csv", "jsonl", "parquet")
TEMPLATE = "template"  # the form that --template makes
TEXT = "text"  # the one form of grep, and its column
DEFAULT_NAME = "seamline"
_MOST_IPSET_ENTRIES = 2**32 - 1


@dataclass(frozen=True)
class Template:
    """A line of output, with placeholders in braces."""

    text: str

    @property
    def pieces(self) -> list[tuple[str, str | None]]:
        """Each literal text, and the placeholder after it."""
        try:
            parsed = list(Formatter().parse(self.text))
        except ValueError:
            raise UsageError("--template has a lone brace; write {{ or }} for a literal one") from None
        return [
            (literal, name and name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else ""))
            for literal, name, spec, conversion in parsed
        ]

    @property
    def placeholders(self) -> set[str]:
        return {name for _, name in self.pieces if name is not None}

    def check(self, *extras: str) -> None:
        known = ("cidr", "first", "last", "family", *extras)
        listed = ", ".join(f"{{{name}}}" for name in known)
        require(bool(self.placeholders), f"--template has no placeholder; it takes {listed}")
        for name in sorted(self.placeholders.difference(known)):
            hint = "flatten gives labels" if name == "label" else "write {{ or }} for a literal brace"
            raise UsageError(f"--template takes {listed} here, not {{{name}}}; {hint}")


@dataclass(frozen=True)
class FormOptions:
    """Which family comes out, and how the text forms are written."""

    family: int | None = None
    template: Template | None = None
    maxelem: int | None = None  # of ipset's sets

    def __post_init__(self) -> None:
        require(self.family in (None, 4, 6), "family must be 4 or 6")
        is_possible = self.maxelem is None or 1 <= self.maxelem <= _MOST_IPSET_ENTRIES
        require(is_possible, f"maxelem must be from 1 to {_MOST_IPSET_ENTRIES}")

    @classmethod
    def of(
        cls, family: int | str | None = None, template: str | None = None, maxelem: int | None = None
    ) -> "FormOptions":
        number = int(family) if family in ("4", "6") else family
        return cls(number, None if template is None else Template(template), maxelem)  # type: ignore[arg-type]

    @property
    def families(self) -> tuple[int, ...]:
        return (self.family,) if self.family else (4, 6)


@dataclass(frozen=True)
class RangeOptions:
    operation: Operation
    lists: ListOptions = field(default_factory=ListOptions)
    name: str = DEFAULT_NAME  # of the firewall's sets
    no_store_input: bool = False
    skip: tuple[str, ...] = ()  # globs of files to leave out of folders
    forms: FormOptions = field(default_factory=FormOptions)
    max_entries: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w{0,23}", self.name, re.ASCII):
            raise UsageError("--name takes a letter and up to 23 more letters, digits or underscores")
        has_labels, has_sets = self.operation.name == "flatten", bool(self.lists.set_column)
        if self.forms.template:
            self.forms.template.check(*(("label", "set") if has_sets else ("label",) if has_labels else ()))
        if self.max_entries is not None:
            require(self.max_entries >= 1, "max_entries must be 1 or more")
            require(
                not (has_labels or has_sets), "--max-entries would join ranges of different labels or sets"
            )


@dataclass(frozen=True)
class QuestionOptions:
    """Those of `compare`, `diff`, `why` and `grep`."""

    lists: ListOptions = field(default_factory=ListOptions)
    skip: tuple[str, ...] = ()
    forms: FormOptions = field(default_factory=FormOptions)


@dataclass(frozen=True)
class LookupOptions:
    lists: ListOptions = field(default_factory=ListOptions)
    column: str | None = None  # that holds the addresses
    into: str = "label"
    skip: tuple[str, ...] = ()
    add: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # the inputs behind each new column

    def __post_init__(self) -> None:
        for name, inputs in self.add.items():
            require(
                bool(name and inputs), "write --add as NAME=INPUT, as in country=City.mmdb#country.iso_code"
            )
