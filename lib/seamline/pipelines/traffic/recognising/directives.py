"""Takes the format string out of a directive that was pasted from an nginx or Apache configuration."""

import re

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_WORD = re.compile(rf"(?s){_STRING}|#[^\n]*|[^\s;]+")
_ONLY_STRINGS = re.compile(rf"(?s)(?:(?:{_STRING})\s*)+[\w-]*;?")


def format_in(text: str) -> str:
    """The format or its nickname, from a whole directive, its quoted strings, or the text between them."""
    text = re.sub(r"\\\r?\n", "", text).strip()
    words = [word for word in _WORD.findall(text) if not word.startswith("#")]
    strings = [word for word in words if word[0] in "\"'"]
    directive = "".join(words[:1]).lower()
    if directive == "log_format":
        pieces = [word for word in words[2:] if not word.startswith("escape=")]
    elif directive == "logformat":
        pieces = words[1:2]
    elif directive == "customlog":
        pieces = words[2:3]
    # `"$a" "$b"` is a format with quoted fields, and not nginx's two strings.
    elif _ONLY_STRINGS.fullmatch(text) and (text[0] == "'" or len(strings) == 1):
        pieces = strings
    else:
        return _unescape(text)
    return _unescape("".join(piece[1:-1] if piece in strings else piece for piece in pieces))


def _unescape(text: str) -> str:
    return re.sub(r"""\\(["'\\t])""", lambda escape: "\t" if escape[1] == "t" else escape[1], text)
