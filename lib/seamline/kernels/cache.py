"""Keeps kernels compiled: one checksummed file for each, named after all that went into it.

Numba's own cache watches only a kernel's own file, trusts what it reads, and readies the whole compiler
before it looks, which takes a third of a short run.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

_FOLDER = Path(
    numba.config.CACHE_DIR
    or os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "seamline")
)
# Only what a module imports at its top can be a global of its kernels.
_IMPORT = re.compile(r"\nfrom (seamline[\w.]*) import (\([^)]*|.*)")
_CHECKSUM_BYTES = 4
_RUNTIME_PREFIX = b"NRT_"  # of the names in Numba's allocator, which is compiled anew in each process


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """A file that is damaged, or cannot be read or written, only costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.module, self.name = function.__module__, function.__qualname__

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            content = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, packed = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != _checksum(packed):
            return None
        if _RUNTIME_PREFIX in packed:
            rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(packed))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        # The last part lists the modules of Numba's own functions. Kernels need none, and they load slowly.
        *needed, _ = compiled._reduce()
        file, packed = self._file(signature, compiled.codegen), serialize.dumps((*needed, ()))
        draft = file.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            _FOLDER.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(_checksum(packed) + packed)
                draft.replace(file)
            finally:
                draft.unlink(missing_ok=True)

    def _file(self, signature: Any, codegen: Any) -> Path:
        tools = sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple()
        recipe = repr((self.module, [kind.name for kind in signature], tools, _reach_digest(self.module)))
        return _FOLDER / f"{self.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:32]}.kernel"


def _checksum(packed: bytes) -> bytes:
    return zlib.crc32(packed, 1).to_bytes(_CHECKSUM_BYTES)  # from 1, so that a file of zeros fails


@functools.cache
def _reach_digest(module: str) -> str:
    """A digest of a module's source, and that of every module of ours that it imports, however deeply."""
    loaded: Any = sys.modules[module]
    source = loaded.__loader__.get_source(module)
    digest = hashlib.sha256(source.encode())
    for origin, names in _IMPORT.findall(source):
        for imported in (origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))):
            if imported in sys.modules:
                digest.update(_reach_digest(imported).encode())
    return digest.hexdigest()
