"""The fields of each kind of index."""

from collections.abc import Iterable
from typing import Any

from seamline.tables import ADDED, STORED, Kind

RUNS = "runs"
LEDGER = "ledger"  # the table, and the field, of the documents in which a run notes where its rows went

# A longer keyword could pass Lucene's 32,766 bytes. It stays whole in the document, but is not indexed.
_KEYWORD = {"type": "keyword", "ignore_above": 8191}
_NOT_INDEXED = {"type": "object", "enabled": False}
_BY_KIND: dict[Kind, dict[str, Any]] = {
    Kind.ADDRESS: {"type": "ip"},
    Kind.CLIENT: _KEYWORD | {"fields": {"ip": {"type": "ip", "ignore_malformed": True}}},
    Kind.NAME: _KEYWORD,
    Kind.PROSE: {"type": "text"},
    Kind.NUMBER: {"type": "long"},
    Kind.SECONDS: {"type": "double"},
    Kind.FLAG: {"type": "boolean"},
    Kind.TIME: {"type": "date"},
    Kind.INSTANT: {"type": "date"},
}
_RUN_FIELDS = {
    **dict.fromkeys(("job", "state", "command", "inputs"), _KEYWORD),
    **dict.fromkeys(("counts", "contents"), _NOT_INDEXED),
    "started": {"type": "date"},
    "finished": {"type": "date"},
    "duration": {"type": "double"},
}
_IN_EVERY_INDEX = {"dataset": _KEYWORD, "table": _KEYWORD, "run": _KEYWORD, LEDGER: {"type": "long"}}


def fields_of(tables: Iterable[str]) -> dict[str, Any]:
    fields = dict(_IN_EVERY_INDEX)
    for table in tables:
        fields |= _RUN_FIELDS if table == RUNS else _row_fields(table)
    return fields


def mappings_of(tables: Iterable[str]) -> dict[str, Any]:
    return {
        "dynamic": "strict",
        "properties": fields_of(tables),
        # No other field is dynamic, so this is how a column that the user named is mapped.
        "date_detection": False,
        "dynamic_templates": [{ADDED: {"match_mapping_type": "string", "mapping": _KEYWORD}}],
    }


def _row_fields(table: str) -> dict[str, Any]:
    fields = {name: _BY_KIND[kind] for name, kind in STORED[table].columns.items()}
    if STORED[table].holds_ranges:
        fields |= {"range": {"type": "ip_range"}, "family": {"type": "byte"}}
    if STORED[table].takes_added:
        fields[ADDED] = {"type": "object", "dynamic": True}
    return fields
