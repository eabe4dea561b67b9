"""The files of a folder or a bundle that are no input: what tools leave there, and what `--skip` names."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase, translate

_SPARK = """_SUCCESS _temporary *.crc _spark_metadata .spark-staging-* _committed_* _started_* _metadata
    _common_metadata *._COPYING_"""
_AWS = "ELBAccessLogTestFile ELBConnectionLogTestFile *_$folder$"
_DESKTOPS = ".DS_Store ._* __MACOSX Thumbs.db desktop.ini .git .gitkeep .ipynb_checkpoints .~lock.*# .*.swp"
_OWN_DRAFTS = ".*.tmp"
_LITTER = re.compile("|".join(map(translate, f"{_SPARK} {_AWS} {_DESKTOPS} {_OWN_DRAFTS}".split())))


def is_litter(name: str) -> bool:
    return bool(_LITTER.match(name))


def is_left_out(skip: Sequence[str], name: str, below: str) -> bool:
    """`below` is the part of a file's name that lies below what the user named."""
    return any(map(is_litter, below.split("/"))) or any(_matches(glob, name, below) for glob in skip)


def _matches(glob: str, name: str, below: str) -> bool:
    """Whether a glob fits the end of the file's name, or that of a folder that was found above it."""
    parts, glob = name.split("/"), glob.rstrip("/")
    ends = range(len(parts) - below.count("/"), len(parts) + 1)
    return any(fnmatchcase("/".join(parts[start:end]), glob) for end in ends for start in range(end))
