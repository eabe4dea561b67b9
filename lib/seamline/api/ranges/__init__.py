"""IP ranges on DataFrames or paths.

Every function takes these keywords:

- `columns`: the column of entries, or the two columns of ends. By default they are found by name or content.
- `skip_bad`: go on past entries that do not parse.
- `allow_empty`: accept lists that hold no range.
- `input_format`: the format of the lists. `explain` logs how each input was read.
- `skip`: globs of files to leave out of folders and bundles.
- `spark`: a session, to run paths or local DataFrames on Spark.
- `to`, `format`, `dataset`, `connections`: write the result as the CLI does, and return None.
"""

from seamline.api.ranges.algebra import exclusive, flatten, intersect, overlaps, subtract, union
from seamline.api.ranges.enrich import lookup
from seamline.api.ranges.questions import compare, diff, grep, why

__all__ = [
    "compare",
    "diff",
    "exclusive",
    "flatten",
    "grep",
    "intersect",
    "lookup",
    "overlaps",
    "subtract",
    "union",
    "why",
]
