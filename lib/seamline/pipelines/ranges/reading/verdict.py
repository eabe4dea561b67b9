"""Whether what was read from the lists may be used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from seamline.errors import SeamlineError, UsageError, excerpt, inert, notes
from seamline.options import ListOptions
from seamline.pipelines.ranges.model import ListTally
from seamline.pipelines.ranges.reading.explaining import explanation
from seamline.pipelines.ranges.reading.finding import RangeInput
from seamline.pipelines.ranges.reading.reader import EntryReader
from seamline.pipelines.ranges.recognising.shapes import Shape
from seamline.pipelines.ranges.recognising.spellings import ALLOWING, DENYING, MATCH, NO_MATCH
from seamline.sources.rejects import SHOWN, name_rejects

_KEYS_SHOWN = 60
_WAY_OUT = "(--allow-empty accepts that)"


@dataclass(frozen=True)
class Verdict:
    inputs: Sequence[RangeInput]
    readers: Sequence[EntryReader]
    shapes: Mapping[int, Shape]
    options: ListOptions

    def judge(self, tallies: Sequence[ListTally]) -> None:
        """The tallies are in input order."""
        lists: list[list[ListTally]] = []
        owners = []
        for index, given in enumerate(self.inputs):
            lists += [] if given.continues else [[ListTally(index)]]
            owners.append(lists[-1])
        for tally in tallies:
            owners[tally.input].append(tally)
        for index, given in enumerate(self.inputs if self.options.explain else ()):
            notes.warning(
                explanation(
                    given.name, self.shapes[index], [own for own in owners[index] if own.input == index]
                )
            )
        self._judge_rejects(tallies)
        self._judge_ends(tallies)
        for own in lists:
            self._judge_fields(own)
            self._judge_actions(own)
        self._judge_contents(tallies)
        self._judge_labels([own for own in lists if _has_ranges(own)])
        if not self.options.allow_empty:
            self._refuse_emptiness(lists)
        for own in lists:
            if not _has_ranges(own):
                notes.warning(self._why_empty(own))

    def _judge_ends(self, tallies: Sequence[ListTally]) -> None:
        """What is lost after a cut is no bad line, so --skip-bad does not excuse it."""
        for index, group in groupby(tallies, lambda tally: tally.input):
            own = list(group)
            if (last := own[-1]).cut:
                line = sum(tally.lines for tally in own) + last.cut.line + 1
                raise SeamlineError(
                    f"{self.inputs[index].name}:{line}: {last.cut.cause}: {excerpt(last.cut.text)}"
                )

    def _judge_actions(self, own: Sequence[ListTally]) -> None:
        found = sorted({pair for tally in own for pair in tally.actions})
        allows, denies, matches, exceptions = (
            [f"#{name}={word}" for name, word in found if word.lower() in words]
            for words in (ALLOWING, DENYING, [MATCH], [NO_MATCH])
        )
        if allows and denies:
            raise SeamlineError(
                f"{self._name(own)}: the list mixes rows that allow and rows that deny; pick one kind by "
                f"adding {inert(denies[0])} or {inert(allows[0])} to its name"
            )
        if exceptions and (matches or not self.readers[own[0].input].conditions):
            raise SeamlineError(
                f"{self._name(own)}: the list has exceptions (! or nomatch); pick one kind by adding "
                f"#action={MATCH} or #action={NO_MATCH} to its name"
            )

    def _refuse_emptiness(self, lists: Sequence[Sequence[ListTally]]) -> None:
        sides: list[list[Sequence[ListTally]]] = []
        for own in lists:
            sides += [[]] if self.inputs[own[0].input].opens_side or not sides else []
            sides[-1].append(own)
            if all(self.shapes[tally.input].is_blank for tally in own):
                raise SeamlineError(f"{self._name(own)} is empty, as after a failed download {_WAY_OUT}")
        for side in sides:
            if not any(map(_has_ranges, side)):
                others = ", and no list given with it has a range" * (len(side) > 1)
                raise SeamlineError(f"{self._why_empty(side[0])}{others} {_WAY_OUT}")

    def _judge_rejects(self, tallies: Sequence[ListTally]) -> None:
        count = sum(tally.counts["rejected"] for tally in tallies)
        rejects = name_rejects(tallies, [given.name for given in self.inputs])
        if count and not self.options.skip_bad:
            raise SeamlineError(f"{next(rejects)} (--skip-bad goes on without it)")
        for _, reject in zip(range(SHOWN), rejects, strict=False):
            notes.warning(reject)
        if count:
            notes.warning(f"skipped {count:,} bad {'entry' if count == 1 else 'entries'}")

    def _judge_fields(self, own: Sequence[ListTally]) -> None:
        """The keys of records are known only once they have been read."""
        reader, keys = self.readers[own[0].input], sorted({key for tally in own for key in tally.keys})
        if any(tally.counts["ranges"] or tally.left_out for tally in own):
            missing = [name for name in reader.required_fields if not _has_field(own, name)]
        else:
            missing = list(reader.options.columns) if keys else []
        if missing:
            known = ", ".join(map(excerpt, keys[:_KEYS_SHOWN])) + " and more" * (len(keys) > _KEYS_SHOWN)
            raise UsageError(f"{self._name(own)} has no key {missing[0]!r}; it has {known or 'none'}")

    def _judge_contents(self, tallies: Sequence[ListTally]) -> None:
        filled = {tally.input for tally in tallies if tally.counts["ranges"] or tally.left_out}
        faulty = {tally.input for tally in tallies if tally.counts["rejected"]}
        for index, given in enumerate(self.inputs):
            if index not in filled and (index in faulty or not self.shapes[index].may_be_empty):
                way_out = " (--skip GLOB leaves it out)" if given.file and given.file.may_be_skipped else ""
                raise SeamlineError(f"{given.name}:1: the file is not empty, yet holds no range{way_out}")

    def _judge_labels(self, lists: Sequence[Sequence[ListTally]]) -> None:
        wanted = self.options.set_column or self.options.label
        asked = [own for own in lists if (wanted, False) in self.readers[own[0].input].attributes.values()]
        if not wanted or not asked:
            return
        lacking = [own for own in asked if not _has_field(own, wanted)]
        if len(lacking) == len(asked):
            raise UsageError(f"no input has a column or key {wanted!r}")
        for own in lacking:
            notes.warning(f"{self._name(own)} has no {wanted!r}, so it keeps its usual labels")

    def _why_empty(self, own: Sequence[ListTally]) -> str:
        conditions = self.readers[own[0].input].conditions
        if conditions and any(tally.left_out for tally in own):
            return f"{self._name(own)} has no row with {' and '.join(map(str, conditions))}"
        return f"{self._name(own)} is empty"

    def _name(self, own: Sequence[ListTally]) -> str:
        return self.inputs[own[0].input].list_name


def _has_ranges(tallies: Sequence[ListTally]) -> bool:
    return any(tally.counts["ranges"] for tally in tallies)


def _has_field(tallies: Sequence[ListTally], name: str) -> bool:
    return any(name in tally.fields for tally in tallies)
