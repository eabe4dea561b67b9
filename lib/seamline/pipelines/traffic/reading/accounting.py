"""Says what became of every line: read = counted + excluded + rejected."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import islice

from seamline.errors import SeamlineError, notes
from seamline.pipelines.traffic.cube import MOST_SUMMED
from seamline.pipelines.traffic.reading.hits import Reading
from seamline.sources.rejects import SHOWN, Tally, name_rejects, total

_REASONS = {
    "skipped": "header, comment or blank",
    "out_of_time": "outside --since and --until",
    "listed": "on --exclude lists",
    "unmet": "failing --where",
}
_MOST_NAMED = 2 * SHOWN


def add_tally(joined: list[Tally], tally: Tally) -> None:
    """A task's tallies go to the driver, so it has one an input, with only the rejects that are named."""
    if not joined or joined[-1].input != tally.input:
        joined.append(Tally(tally.input))
    if tally.rejects:
        joined[-1].reject(0, tally.rejects[: _MOST_NAMED - sum(len(one.rejects) for one in joined)])
    joined[-1].counts.update(tally.counts)
    joined[-1].lines += tally.lines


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
        f"no hit has {'an' if field == 'agent' else 'a'} {field}, so {option} "
        f"{'has nothing to test' if option.startswith('--where') else 'does nothing'}; "
        f"name it with --field {field}=NAME or --log-format"
        for field, option in reading.relied_on.items()
        if (counts["counted"] or counts["unmet"]) and not counts[f"with {field}"]
    ]


def refuse_too_many_bytes(tallies: Sequence[Tally], names: Sequence[str]) -> None:
    """If the total fits in 64 bits, so does every sum of a part of it."""
    if (size := total(tallies)["bytes"]) > MOST_SUMMED:
        most = max(tallies, key=lambda tally: tally.counts["bytes"]).input
        raise SeamlineError(
            f"{names[most]}: the sizes add up to {size} bytes, past the limit of {MOST_SUMMED}; "
            "if they are not sizes, name the right field with --field bytes=NAME or --log-format"
        )


def refuse_too_many_rejects(tallies: Sequence[Tally], names: Sequence[str], most: float) -> None:
    """Headers, comments and blank lines count for neither side."""
    counts = total(tallies)
    rejected, lines = counts["rejected"], counts["read"] - counts["skipped"]
    if rejected > Fraction(str(most)) * lines:
        first = "".join(f"\n{reject}" for reject in islice(name_rejects(tallies, names), SHOWN))
        raise SeamlineError(
            f"{rejected} of {lines} lines were rejected, more than --max-rejects allows ({most * 100:g}%); "
            f"give --log-format or --field, or --max-rejects 100% to go on without them{first}"
        )


def report_lines(tallies: Sequence[Tally], names: Sequence[str], reading: Reading) -> None:
    """Name the first rejects, and give the totals. The tallies must be in input order."""
    for reject in islice(name_rejects(tallies, names), _MOST_NAMED):
        notes.warning(reject)
    for remark in idle_options(total(tallies), reading):
        notes.warning(remark)
    counts = counts_of(tallies)
    (notes.warning if counts["rejected"] else notes.info)(account(counts))
