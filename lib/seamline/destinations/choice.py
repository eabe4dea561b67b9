"""From `--to` and `--format` to destinations."""

import os
from collections.abc import Sequence

from seamline.destinations.base import Catalogue, Destination
from seamline.destinations.files import File, Stream, is_written_in_place
from seamline.destinations.folder import TABLE_SUFFIXES, Folder
from seamline.destinations.registry import database_destination, medium_of
from seamline.errors import UsageError, redact
from seamline.options import COMPRESSIONS, OutputOptions
from seamline.sources.files import Source, is_uri

_FORMS_BY_SUFFIX = {"csv": "csv", "jsonl": "jsonl", "ndjson": "jsonl", "json": "jsonl", "parquet": "parquet"}
_FORMS_BY_SUFFIX |= {"html": "html", "htm": "html", "nft": "nft", "ipset": "ipset", "cidr": "cidr"}
# No command writes these, and text under such a name would not open.
_FORMS_BY_SUFFIX |= {suffix: suffix for suffix in ("xlsx", "xls", "ods", "pdf", "zip")}


def choose_destinations(
    options: OutputOptions, catalogue: Catalogue, sources: Sequence[Source]
) -> list[Destination]:
    places = {
        name if name == "-" or is_uri(name) or is_written_in_place(name) else os.path.realpath(name)
        for name in options.to
    }
    if len(places) < len(options.to):
        raise UsageError("a destination is given twice")
    return [_choose(name, options, catalogue, sources) for name in options.to or ["-"]]


def _choose(
    name: str, options: OutputOptions, catalogue: Catalogue, sources: Sequence[Source]
) -> Destination:
    if medium_of(name).takes_several_tables:
        if not catalogue.stored:
            raise UsageError("this command writes to files only")
        return database_destination(name, catalogue.stored, options.connections)
    path = name.partition("?")[0] if is_uri(name) else name
    is_folder = path.endswith("/") or os.path.isdir(path)
    suffixes = os.path.basename(path).lower().split(".")[1:]
    suffixes = suffixes[:-1] if suffixes and suffixes[-1] in COMPRESSIONS else suffixes
    by_suffix = _FORMS_BY_SUFFIX.get(suffixes[-1]) if suffixes and not is_folder else None
    # With one destination, --format can only be meant for it.
    by_option = options.format if len(options.to) <= 1 or not by_suffix else None
    form = by_option or by_suffix or next(iter(catalogue.forms))
    if form not in catalogue.forms:
        raise UsageError(f"{redact(name)}: this command writes {', '.join(catalogue.forms)}, not {form}")
    if name == "-":
        _refuse_input("standard output", os.path.realpath("/dev/stdout"), sources)
        return Stream("standard output", catalogue.forms[form], form)
    _refuse_input(redact(name), path.removeprefix("file://"), sources)
    if not is_folder:
        return File(name, catalogue.forms[form], form)
    if catalogue.in_folder and form in TABLE_SUFFIXES:
        return Folder(name, {table: f"{table}/" for table in catalogue.in_folder}, form)
    return Folder(name, {catalogue.forms[form]: ""}, form)


def _refuse_input(name: str, path: str, sources: Sequence[Source]) -> None:
    target = path.rstrip("/") if is_uri(path) else os.path.realpath(path)
    for source in sources:
        given = os.path.realpath("/dev/stdin") if source.path == "-" else source.path.partition("?")[0]
        if (given == target and (is_uri(path) or os.path.isfile(target))) or given.startswith(target + "/"):
            raise UsageError(f"{name} would overwrite the input {source.name}")
