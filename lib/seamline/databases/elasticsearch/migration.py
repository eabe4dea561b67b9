"""From format version 1, which kept a run's summary beside its rows.

There, a traffic run's `duration` had the type of an alert's, so `PREFIX-runs` had two types for one field.
Only the summaries move; the rows stay where they are, under the same aliases.
"""

from http import HTTPStatus

from seamline.databases.elasticsearch.layout import Indices
from seamline.databases.elasticsearch.mappings import RUNS
from seamline.databases.elasticsearch.session import error_text
from seamline.databases.retries import TransientError


def move_summaries(layout: Indices) -> None:
    """The copies are hidden until the layout is committed, which also hides the originals."""
    old = [index for index in layout.indices.values() if index.is_version_1]
    old = [index for index in old if index.view(RUNS) in index.aliases]
    if not old:
        return
    assert layout.first
    summaries = layout.client.mget(docs=[{"_index": index.name, "_id": "run"} for index in old])["docs"]
    operations = []
    for index, summary in zip(old, summaries, strict=True):
        if "error" in summary:  # it stays under the alias until a later run can read it
            continue
        [key] = index.shown
        if summary["found"]:
            operations += [{"create": {"_id": key}}, summary["_source"] | {"run": key}]
        index.remove(index.view(RUNS))
        layout.first.shown.add(key)
    if operations:
        for item in layout.client.bulk(index=layout.first.name, operations=operations, refresh=True)["items"]:
            if item["create"]["status"] not in (HTTPStatus.CREATED, HTTPStatus.CONFLICT):
                cause = error_text(item["create"]["error"])
                raise TransientError(f"{layout.name}: cannot move the summaries of old runs: {cause}")
