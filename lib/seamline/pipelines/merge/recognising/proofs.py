"""Which of the proposed places hold the records' own times.

The first stamped line of a file begins a record, since there is no message above for it to be part of. So the
file's own reading is the surest place on that line, unless the line proves to be a title. Any other place has
to show that its dates are not in messages.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError, excerpt
from seamline.kernels.text import HASH, Ints, Spans
from seamline.parse.layouts import Rivals, layouts_of
from seamline.parse.stamp_parts import DAY, KIND, YEARLESS, ZONELESS
from seamline.parse.stamps import Stamps, parse_stamps
from seamline.pipelines.merge.recognising.anchors import Joined, JsonKey, PrefixAnchor, home_of, is_field
from seamline.pipelines.merge.recognising.asked import ANY_EPOCH, RECENT_EPOCH, Asked
from seamline.pipelines.merge.recognising.named import TWO_FIELDS, StampProposal, Standing, rank_of
from seamline.pipelines.merge.recognising.proposals import propose
from seamline.pipelines.merge.recognising.readings import YEAR, are_near
from seamline.pipelines.merge.recognising.strays import is_bare

_YEAR_1973 = 10**8  # a smaller number in a field named `time` is a duration
# The most dated lines that a message is believed to have: under a stamp at the start, and under another.
_LONGEST_LISTING, _LONGEST_QUOTE = 40, 4
_MOST_READINGS = 4


class Candidate(NamedTuple):
    proposal: StampProposal
    rivals: Rivals
    rows: Ints  # of the sample, that it finds stamped
    stamps: Stamps  # of the whole sample, by the rival that reads most

    @property
    def standing(self) -> Standing:
        return self.proposal.standing

    @property
    def is_named(self) -> bool:
        """Whether it is a key with a name for a record's own time, however deep that lies."""
        anchor = self.proposal.anchor
        is_nested = isinstance(anchor, JsonKey) and rank_of(anchor.path[-1]) < TWO_FIELDS
        return is_nested or self.standing is Standing.NAMED_KEY

    def is_near(self, other: "Candidate") -> bool:
        have_years = int(max(self.stamps.kinds.max(), other.stamps.kinds.max())) < YEARLESS
        return are_near(self.span, other.span, have_years)

    @property
    def span(self) -> tuple[int, int]:
        seconds = self.stamps.seconds[self.stamps.kinds != 0]
        return int(seconds.min()), int(seconds.max())


def prove(lines: Spans, asked: Asked, name: str) -> list[Candidate]:
    """The readings of a sample, the surest first. Each has the rows that no other has taken."""
    candidates = _passing(lines, asked)
    if len(candidates) < 2:
        return candidates
    candidates = [one for one in candidates if not _is_in_comments(one, lines)] or candidates
    own = _own(candidates)
    is_left = np.ones(lines.size, np.bool_)
    chosen = [own if asked.is_exact else _undisputed(own, candidates, lines, name)]
    while len(chosen) < _MOST_READINGS:
        is_left[chosen[-1].rows] = False
        candidates = [one._replace(rows=one.rows[is_left[one.rows]]) for one in candidates]
        candidates = [one for one in candidates if len(one.rows) and _stands_beside(one, own)]
        if not candidates:
            break
        chosen.append(_surest(candidates))
    return sorted(chosen, key=lambda one: (one.standing, -len(one.rows)))


def _passing(lines: Spans, asked: Asked) -> list[Candidate]:
    candidates: list[Candidate] = []
    tried = set()
    for proposals in propose(lines, asked):
        under_a_stamp = bool(candidates)
        for proposal in proposals:
            key = (proposal.anchor, proposal.standing, *proposal.table)
            in_a_trace = under_a_stamp and proposal.standing is Standing.MID_LINE and _is_indented(proposal)
            if not in_a_trace and key not in tried and asked.allows(proposal.anchor):
                tried.add(key)
                candidates += _read(lines, proposal, asked.is_exact)
        if any(_leaves_no_room(one, lines.size) and not _is_in_comments(one, lines) for one in candidates):
            break
    return candidates


def _is_in_comments(candidate: Candidate, lines: Spans) -> bool:
    """Such dates say when the file was begun or closed, unless it has no others."""
    return bool((lines.data[lines.starts[candidate.rows]] == HASH).all())


def _leaves_no_room(candidate: Candidate, lines: int) -> bool:
    """Whether too few lines are left for another reading to stand beside it."""
    is_at_start = candidate.standing <= Standing.LINE_START
    return len(candidate.rows) == lines or (is_at_start and 2 * len(candidate.rows) >= lines > 2)


def _read(lines: Spans, proposal: StampProposal, is_exact: bool) -> Iterator[Candidate]:
    spans = proposal.anchor.locate(lines)
    for rivals in dict.fromkeys(proposal.table):
        read = [parse_stamps(spans, layout, is_field(proposal.anchor)) for layout in layouts_of(rivals)]
        if rivals == ANY_EPOCH and not is_exact:
            rows = np.flatnonzero(read[0].seconds >= _YEAR_1973)
        else:
            rows = np.flatnonzero(sum(stamps.kinds != 0 for stamps in read))
        if len(rows) and (is_exact or _is_a_habit(proposal, rivals, rows, read[0], lines)):
            # A named field with recent epochs may hold older ones too.
            widened = ANY_EPOCH if rivals == RECENT_EPOCH and ANY_EPOCH in proposal.table else rivals
            yield Candidate(proposal, widened, rows, max(read, key=lambda one: np.count_nonzero(one.kinds)))
            if len(rows) == lines.size:
                return


def _is_indented(proposal: StampProposal) -> bool:
    return isinstance(proposal.anchor, PrefixAnchor) and proposal.anchor.indented


def _is_a_habit(proposal: StampProposal, rivals: Rivals, rows: Ints, stamps: Stamps, sample: Spans) -> bool:
    """Whether dates in the middle of lines are stamps, and no accident of some other kind of text."""
    if proposal.standing is not Standing.MID_LINE:
        return True
    lines = int(np.count_nonzero(sample.data[sample.starts] != HASH))
    if rivals == RECENT_EPOCH:
        is_audit = isinstance(proposal.anchor, PrefixAnchor) and proposal.anchor.text == b"("
        keeps_time = len(rows) > 1 and np.median(np.abs(np.diff(stamps.seconds[rows]))) < YEAR
        return bool(is_audit or keeps_time) and 2 * len(rows) >= lines
    if _is_indented(proposal):
        return bool(rows[0] == 0 or 2 * len(rows) > lines)
    return bool(rows[0] == 0 or len(rows) > 1 or 2 * len(rows) >= lines)


def _surest(candidates: list[Candidate]) -> Candidate:
    """A field that most records lack is not their time, whatever its name."""
    most = max(len(one.rows) for one in candidates)
    usual = [one for one in candidates if 2 * len(one.rows) >= most or one.standing is Standing.LINE_START]
    return min(usual, key=lambda one: (one.standing, -len(one.rows), one.proposal.rank))


def _own(candidates: list[Candidate]) -> Candidate:
    if (surest := _surest(candidates)).standing is Standing.NAMED_COLUMN:
        return surest
    first_row = min(one.rows[0] for one in candidates)
    opening = _surest([one for one in candidates if one.rows[0] == first_row])
    below = [one for one in candidates if one.rows[0] > first_row]
    return _own(below) if any(_is_title_of(opening, one) for one in below) else opening


def _is_title_of(opening: Candidate, body: Candidate) -> bool:
    """Whether the first dates of a file are in words such as `Log opened at`, above the real records."""
    if opening.standing <= Standing.NAMED_KEY or len(body.rows) < len(opening.rows):
        return False
    outnumbers = len(body.rows) > _LONGEST_QUOTE * len(opening.rows)
    if np.isin(opening.rows, body.rows).any():
        return outnumbers and body.standing <= opening.standing
    recurs = (
        opening.is_named
        or opening.rows[-1] > body.rows[0]
        or (len(opening.rows) > 1 and opening.is_near(body))
    )
    return not recurs and (outnumbers or body.standing < opening.standing)


def _stands_beside(other: Candidate, own: Candidate) -> bool:
    """Whether the lines that the file's own reading leaves are records, beyond what `strays` would find."""
    anchor, share = other.proposal.anchor, len(other.rows) / len(own.rows)
    if own.standing is Standing.NAMED_COLUMN or other.proposal.anchor == own.proposal.anchor:
        return own.standing is not Standing.NAMED_COLUMN and share > 1 and other.is_near(own)
    if other.standing is Standing.LINE_START:
        is_levelled = isinstance(anchor, PrefixAnchor) and anchor.levelled
        is_sure = not (is_levelled or is_bare(other.rivals))
        return (share > 1 or is_levelled) and (is_sure or other.is_near(own))
    if other.is_named:
        are_json = all(isinstance(home_of(one.proposal.anchor), JsonKey) for one in (other, own))
        return are_json or (share > 1 and other.is_near(own))
    longest = _LONGEST_LISTING if own.standing is Standing.LINE_START else _LONGEST_QUOTE
    return share > longest and other.is_near(own)


def _is_calendar_beside(other: Candidate, own: Candidate) -> bool:
    """Whether the lines have a `date` and a `time`, as well as a field with a less usual name."""
    is_named = isinstance(other.proposal.anchor, Joined) and other.standing is own.standing
    return is_named and 0 < own.proposal.rank[0] < TWO_FIELDS and np.array_equal(other.rows, own.rows)


def _undisputed(own: Candidate, candidates: list[Candidate], lines: Spans, name: str) -> Candidate:
    """Stop if another field has as good a claim and tells another time. One with a zone beats one without."""
    peers = [
        one
        for one in candidates
        if one.proposal.name
        and (one.standing, one.proposal.rank) == (own.standing, own.proposal.rank)
        and np.array_equal(one.rows, own.rows)
        and one.standing is not Standing.MID_LINE
    ]
    peers = [one for one in peers if (one.stamps.kinds & KIND > ZONELESS).any()] or peers
    first, *others = peers or [own]
    for other in [*others, *(one for one in candidates if _is_calendar_beside(one, own))]:
        apart = np.abs(other.stamps.seconds - first.stamps.seconds)
        differs = apart > (
            1 if other.proposal.rank == first.proposal.rank else DAY
        )  # its zone may be unknown
        if other.proposal.name != first.proposal.name and differs.any():
            row = int(differs.argmax())
            line = lines.take(slice(row, row + 1))
            both = " and ".join(
                f"{one.proposal.name!r} ({excerpt(one.proposal.anchor.locate(line).item(0), 35)})"
                for one in (first, other)
            )
            raise SeamlineError(
                f"{name}:{row + 1}: {both} could each be the record's time; pick one with --time-field NAME"
            )
    return first
