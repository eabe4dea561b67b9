"""The crawler that a user agent names, by the list in the `crawler-user-agents` package."""

import functools
import re

import polars as pl

from seamline.kernels.columns import to_column
from seamline.kernels.hashing import distinct
from seamline.kernels.text import Spans, spans_of

_SPACE = r"(?:[ +]|%20)"  # IIS and CloudFront write an agent's spaces in these ways
_MOST_REMEMBERED = 50_000
_LONGEST_REMEMBERED = 512
_remembered: dict[str, bytes] = {}  # shared by threads, so an entry may go at any moment


def bots(agents: Spans) -> Spans:
    """An agent is tested once, unless so many are distinct that it has been forgotten."""
    texts, codes = distinct(agents)
    given = to_column(texts).to_list()
    names = {agent: name for agent in given if (name := _remembered.get(agent)) is not None}
    if new := [agent for agent in given if agent not in names]:
        found = dict(zip(new, _names(pl.Series(new)).cast(pl.Binary), strict=True))
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.clear()
        _remembered.update([pair for pair in found.items() if len(pair[0]) <= _LONGEST_REMEMBERED])
        names |= found
    return spans_of([names[agent] for agent in given]).take(codes)


def _names(agents: pl.Series) -> pl.Series:
    """A name is the text that the list matches first, less any version or remark."""
    found = agents.str.extract(_pattern(), 0).str.replace_all(_SPACE, " ")
    return found.str.replace(r"(?s)/\d.*| \(.*", "").str.strip_chars(" /();").fill_null("")


@functools.cache
def _pattern() -> str:
    """The longest comes first, so that `AdsBot-Google-Mobile` is not cut short."""
    from crawleruseragents import CRAWLER_USER_AGENTS_DATA as CRAWLERS  # type: ignore[import-untyped]

    patterns = sorted((crawler["pattern"] for crawler in CRAWLERS), key=len, reverse=True)
    # Groups that capture would take the search off its automaton.
    return re.sub(r"(?<!\\)\((?!\?)", "(?:", "|".join(patterns)).replace(" ", _SPACE)
