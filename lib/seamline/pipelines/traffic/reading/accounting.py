"""Says what became of every line: read = counted + excluded + rejected."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from seamline.errors import notes
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.sources.rejects import SHOWN, Tally, name_rejects, total

_REASONS = {
    "skipped": "header, comment or blank",
    "out_of_time": "outside --since and --until",
    "listed": "on --exclude lists",
}


def counts_of(tallies: Iterable[Tally]) -> dict[str, int]:
    """The four totals, then the reasons that `excluded` is the sum of."""
    counts = total(tallies)
    return {name: counts[name] for name in ("read", "counted", "excluded", "rejected", *_REASONS)}


def account(counts: Mapping[str, int]) -> str:
    reasons = ", ".join(f"{counts[name]} {reason}" for name, reason in _REASONS.items() if counts[name])
    return (
        f"read {counts['read']} line{'s' * (counts['read'] != 1)}: {counts['counted']} counted, "
        f"{counts['excluded']} excluded{f' ({reasons})' if reasons else ''}, {counts['rejected']} rejected"
    )


def idle_options(counts: Counter[str], reading: Reading) -> list[str]:
    """A remark for each option whose field no hit had."""
    return [
        f"no hit has a {field}, so {option} does nothing; name it with --field {field}=NAME or --log-format"
        for field, option in reading.relied_on.items()
        if counts["counted"] and not counts[f"with {field}"]
    ]


def report_lines(tallies: Sequence[Tally], names: Sequence[str], reading: Reading) -> None:
    """Name the first rejects, and give the totals. The tallies must be in input order."""
    for reject in islice(name_rejects(tallies, names), 2 * SHOWN):
        notes.warning(reject)
    for remark in idle_options(total(tallies), reading):
        notes.warning(remark)
    counts = counts_of(tallies)
    (notes.warning if counts["rejected"] else notes.info)(account(counts))
