"""Conditions that cut the rows of a MySQL table into slices."""

from collections.abc import Iterator, Sequence
from itertools import count, pairwise

from seamline.databases.mysql.session import Session, literal, quoted


def primary_key(session: Session, table: str) -> tuple[str, ...]:
    return tuple(row[4] for row in session.rows(f"SHOW KEYS FROM {quoted(table)} WHERE Key_name = 'PRIMARY'"))


def slices_by_key(session: Session, rows: str, key: Sequence[str], size: int, most: int = 0) -> Iterator[str]:
    """Walk the index of `rows` (`table WHERE ...`) for a cut every `size` rows, so gaps do not skew them."""
    columns, rest = list(map(quoted, key)), "TRUE"
    # The connector reads a date such as 2020-00-00 as None, so each value also comes as text.
    selected = ", ".join(f"{column}, CONCAT({column})" for column in columns)
    for number in count(1):
        query = f"SELECT {selected} FROM {rows} AND ({rest}) ORDER BY {', '.join(columns)} LIMIT {size}, 1"
        if number == most or not (found := session.rows(query)):
            break
        pairs = zip(found[0][::2], found[0][1::2], strict=True)
        after = _at_or_after(columns, [literal(text if value is None else value) for value, text in pairs])
        yield f"({rest}) AND NOT ({after})"
        rest = after
    yield rest


def slices_by_digest(digest: str, slices: int) -> list[str]:
    cuts = [(index << 32) // slices for index in range(slices + 1)]
    return [f"{digest} BETWEEN {low} AND {high - 1}" for low, high in pairwise(cuts)]


def _at_or_after(columns: Sequence[str], cut: Sequence[str]) -> str:
    """`columns >= cut`, spelled out, since MySQL uses no index for a comparison of rows."""
    column, value = columns[0], cut[0]
    if len(columns) == 1:
        return f"{column} >= {value}"
    return f"{column} > {value} OR {column} = {value} AND ({_at_or_after(columns[1:], cut[1:])})"
