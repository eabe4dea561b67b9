"""Finds the way to read an access log from its first lines, and stops where two ways disagree."""

import copy
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from seamline.errors import SeamlineError, UsageError, excerpt, inert, notes
from seamline.fields import Peer
from seamline.kernels.text import OPEN_BRACE, Ints, Spans
from seamline.options import TrafficOptions
from seamline.parse.envelopes.kinds import Peeled
from seamline.parse.envelopes.peeling import Wrapping, layers, peel
from seamline.pipelines.traffic.recognising.extras import with_extras
from seamline.pipelines.traffic.recognising.names import check_given
from seamline.pipelines.traffic.recognising.proof import Layouts, Proof, Way
from seamline.pipelines.traffic.recognising.proposals import Proposer, cells_in, names_cells
from seamline.pipelines.traffic.scanning.durations import read_durations
from seamline.pipelines.traffic.scanning.formats import GIVEN, Format, PatternFormat
from seamline.pipelines.traffic.scanning.named import NamedFormat, TableFormat
from seamline.pipelines.traffic.scanning.peers import peer_kinds

_SAMPLE_LINES = 100
_MOST_NAMES_TRIED = 6
_MOST_VARIANTS = 16
_PLAIN_LINES = 4


class Trial(NamedTuple):
    way: Way
    proof: Proof


class Recognised(NamedTuple):
    """A way that is not proven is the nearest miss. It reads no hit, but knows headings and names a cause."""

    way: Way
    is_proven: bool
    cause: str = ""


def recognise(
    lines: Spans, options: TrafficOptions, wanted: Collection[str], where: str
) -> Recognised | None:
    """One line can be enough."""
    nearest = None
    for size in dict.fromkeys((min(_SAMPLE_LINES, lines.size), lines.size)):
        sample = lines.take(slice(size))
        trials = _Search(sample, options, where).trials()
        if proven := [trial for trial in trials if trial.proof.holds]:
            way = _refined(_only_reading(proven, sample, where), sample, wanted, where)
            _check_options(way, sample, options, wanted, where)
            return Recognised(way, is_proven=True)
        nearest = max(filter(_is_near, trials), key=_nearness, default=None)
    if nearest is None:
        return None
    if isinstance(log_format := nearest.way.format, NamedFormat) and options.fields:
        check_given(log_format.naming.names, log_format.naming.columns, options.fields, where)
    cause = nearest.proof.cause if len(nearest.proof.rows) else ""
    return Recognised(nearest.way, is_proven=False, cause=cause)


class _Search:
    """Tries what a sample suggests. Lines that are read inside an envelope suggest no pattern outside it."""

    def __init__(self, sample: Spans, options: TrafficOptions, where: str) -> None:
        self.sample, self.where = sample, where
        self.proposer, self.layouts = Proposer.of(options), Layouts(options.times.time_format)
        self.is_open = sample.ends > sample.starts
        self.tried = list[Trial]()

    def trials(self) -> list[Trial]:
        bare = Peeled.of(self.sample)
        if self._is_plain_common(bare):
            return self.tried
        self._try((), bare, self.proposer.headed(self.sample, np.flatnonzero(self.is_open)[:1], self.where))
        if not self._has_answer():
            self._inside(())
        is_table = any(trial.proof.holds and trial.proof.format.has_headings for trial in self.tried)
        if not self._has_answer() or (not is_table and names_cells(self.sample.item(0))):
            for cell in cells_in(self.sample):
                self.is_open = self.sample.ends > self.sample.starts
                self._inside((cell,))
        for given in self.proposer.patterns(are_common=False) if self.proposer.log_format else ():
            if not any(trial.proof.holds for trial in self.tried):  # its clients may be hashes
                self._try((), bare, [replace(given, tests_clients=False)])
        return self.tried

    def _is_plain_common(self, bare: Peeled) -> bool:
        """Lines that Common reads in full have no envelope, and only its variants can rival it."""
        for common in _fitting(self.proposer.patterns(are_common=True)[:1], self.sample):
            proof = Proof(common, bare, self.layouts)
            if np.count_nonzero(proof.in_full) == np.count_nonzero(self.is_open) > 0:
                self.tried.append(Trial(Way((), common), proof))
                self._by_variants((), bare, np.flatnonzero(self.is_open), [proof])
                return True
        return False

    def _has_answer(self) -> bool:
        return any(trial.proof.holds and trial.proof.has_status for trial in self.tried)

    def _inside(self, outer: Wrapping) -> None:
        found = layers(peel(self.sample, outer).payload)
        groups = [
            ((*outer, *wrapping), layer.rows[places])
            for layer in found
            for wrapping, places in layer.wrappings()
        ]
        peeled = {wrapping: peel(self.sample, wrapping) for wrapping, _ in groups}
        for wrapping, rows in reversed(groups):
            self._by_patterns(wrapping, peeled[wrapping], rows)
            self._by_keys(wrapping, peeled[wrapping], rows)
        for wrapping, rows in groups:  # a row's first cells may look like an envelope
            if len(rows := self._open(rows)):
                formats = self.proposer.headed(peeled[wrapping].payload, rows, self.where)
                if self._try(wrapping, peeled[wrapping], formats):
                    break

    def _by_patterns(self, wrapping: Wrapping, peeled: Peeled, rows: Ints) -> None:
        proposer, lines = self.proposer, peeled.payload
        if not proposer.log_format:
            rows = rows[lines.data[lines.starts[rows]] != OPEN_BRACE]
        self._try(
            wrapping, peeled, _fitting(proposer.patterns(are_common=False), lines.take(self._open(rows)))
        )
        rows = self._open(rows)
        common = self._try(wrapping, peeled, _fitting(proposer.patterns(are_common=True), lines.take(rows)))
        self._by_variants(wrapping, peeled, rows, common)

    def _by_variants(self, wrapping: Wrapping, peeled: Peeled, rows: Ints, common: list[Proof]) -> None:
        """A few lines speak for all that Common reads in full."""
        proposer, lines = self.proposer, peeled.payload
        if common and proposer.only:
            return
        is_doubtful = np.ones(lines.size, np.bool_)
        for proof in common:
            is_doubtful[proof.rows[proof.in_full]] = False
        are_hits = not is_doubtful[rows].any()
        is_doubtful[rows[:_PLAIN_LINES]] = True
        variants = proposer.variants(
            lines.take(rows[is_doubtful[rows]]), must_be_sure=False, are_hits=are_hits
        )
        known = {_shape(proof.format) for proof in common}
        likeliest = sorted(variants, key=lambda variant: -len(variant.rows))[:_MOST_VARIANTS]
        self._try(wrapping, peeled, [each.format for each in likeliest if _shape(each.format) not in known])

    def _by_keys(self, wrapping: Wrapping, peeled: Peeled, rows: Ints) -> None:
        """An object whose message is a hit may also describe one itself."""
        lines = peeled.payload
        rows = rows[self.is_open[rows] | (lines.data[lines.starts[rows]] == OPEN_BRACE)]
        are_stamped = bool((peeled.stamp.ends > peeled.stamp.starts)[rows].any())
        proposals = self.proposer.keyed(lines.take(rows), are_stamped, also_together=True)
        for proposal in islice(proposals, _MOST_VARIANTS):
            proofs = self._try(wrapping, peeled, [proposal.format])
            if any(proof.has_status and np.count_nonzero(proof.passed) >= len(rows) for proof in proofs):
                break

    def _open(self, rows: Ints) -> Ints:
        return rows[self.is_open[rows]]

    def _try(self, wrapping: Wrapping, peeled: Peeled, formats: Iterable[Format]) -> list[Proof]:
        """Return the proofs that hold."""
        trials = [
            Trial(Way(wrapping, each), proof)
            for first in formats
            for each, proof in self._proofs(first, peeled)
        ]
        self.tried += trials
        holding = [trial.proof for trial in trials if trial.proof.holds]
        for proof in holding:
            self.is_open[proof.rows[proof.passed]] = False
        return holding

    def _proofs(self, log_format: Format, peeled: Peeled) -> Iterator[tuple[Format, Proof]]:
        """A format, and then with the next name for each field that fails."""
        for _ in range(_MOST_NAMES_TRIED):
            proof = Proof(
                copy.copy(log_format) if log_format.needs_order else log_format, peeled, self.layouts
            )
            yield log_format, proof
            failed = proof.weakest if isinstance(log_format, NamedFormat) and len(proof.rows) else None
            if not (other := failed and log_format.without(failed)):
                return
            log_format = other


def _fitting(formats: Iterable[PatternFormat], lines: Spans) -> list[PatternFormat]:
    return [each for each in formats if lines.size and each.may_read(lines)]


def _shape(log_format: Format) -> object:
    steps = log_format.steps if isinstance(log_format, PatternFormat) else ()
    return tuple((step.field, step.literal) for step in steps if step.field or step.literal)


def _is_near(trial: Trial) -> bool:
    """A pattern that is only words fits many lines. It is no near miss if each fails on several fields."""
    if not (isinstance(trial.way.format, PatternFormat) and trial.way.format.is_built_in):
        return True
    failures = np.sum([~passed for passed in trial.proof.checks.values()], axis=0)
    return bool((failures <= 1).any())


def _nearness(trial: Trial) -> tuple[int, ...]:
    log_format = trial.way.format
    has_header = log_format.has_headings or log_format.needs_order
    timed = int(np.count_nonzero(trial.proof.checks["time"]))
    return timed, has_header, -len(trial.way.wrapping) * has_header, len(trial.proof.rows)


def _fullness(trial: Trial) -> tuple[object, ...]:
    fields = trial.proof.scan.fields
    return trial.proof.reach, "bytes" in fields, "forwarded" in fields


def _only_reading(proven: list[Trial], sample: Spans, where: str) -> Trial:
    best = max(proven, key=_fullness) if proven[1:] else proven[0]
    for other in proven:
        # The order of preference among a field's names is settled.
        is_renamed = (
            isinstance(best.way.format, NamedFormat) and other.way.format.name == best.way.format.name
        )
        if other is best or is_renamed or other.proof.reach != best.proof.reach:
            continue
        ours, theirs = (trial.proof.rows[trial.proof.passed] for trial in (best, other))
        for row in np.intersect1d(ours, theirs)[:_SAMPLE_LINES].tolist():
            one, two = (
                trial.proof.values(int(np.searchsorted(trial.proof.rows, row))) for trial in (best, other)
            )
            if any(one[name] != two[name] for name in one.keys() & two.keys()):
                raise SeamlineError(
                    f"{where}:{row + 1}: the line can be read in two ways; give the option of the right one: "
                    f"{excerpt(sample.item(row), 200)}{_choice(best.way, one)}{_choice(other.way, two)}"
                )
    return best


def _choice(way: Way, values: dict[str, bytes | int]) -> str:
    shown = (
        f"{name} {value if isinstance(value, int) else excerpt(value)}" for name, value in values.items()
    )
    return f"\n  {', '.join(shown)}: {inert(way.format.option)}"


def _refined(trial: Trial, sample: Spans, wanted: Collection[str], where: str) -> Way:
    way, proof = trial
    lines = peel(sample.take(proof.rows[proof.passed]), way.wrapping).payload
    if isinstance(way.format, TableFormat) and "latency" in wanted:
        return way._replace(format=way.format.with_thousands(lines))
    if not isinstance(way.format, PatternFormat):
        return way
    return way._replace(format=with_extras(way.format, lines, wanted, where))


def _check_options(
    way: Way, sample: Spans, options: TrafficOptions, wanted: Collection[str], where: str
) -> None:
    """Stop where an option would do nothing."""
    log_format = way.format
    if isinstance(log_format, NamedFormat):
        check_given(log_format.naming.names, log_format.naming.columns, options.fields, where)
    elif options.fields and isinstance(log_format, PatternFormat) and log_format.name != GIVEN:
        notes.warning(f"{where}: --field is for CSV, JSON and W3C logs, not the {log_format.name} format")
    latency = dict(options.fields).get("latency")
    if "forwarded" not in wanted and not latency:
        return
    scan = way._replace(format=copy.copy(log_format)).scan(sample, {*wanted, "client", "latency"})
    scan = scan.take(np.flatnonzero(scan.matched))
    clients = scan.fields.get("client", scan.fields["time"].blank())
    if "forwarded" in wanted and "forwarded" not in scan.fields and Peer.CHAIN not in peer_kinds(clients):
        option = "--log-format" if isinstance(log_format, PatternFormat) else "--field forwarded=NAME"
        raise SeamlineError(
            f"{where}: --trusted-proxies needs a forwarded-for field, and the first lines show none; "
            f"if the log has one, name it with {option}"
        )
    if latency and "latency" in scan.fields and not isinstance(log_format, PatternFormat):
        read, numbers = (read_durations(scan.fields["latency"], unit) for unit in (scan.unit, 1))
        if np.isnan(read).all() and not np.isnan(numbers).all():
            raise UsageError(
                f"{where}: give the latency's unit, as in --field latency={latency}:ms (s, ms, us or ns)"
            )
