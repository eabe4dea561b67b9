"""The running command, as the caller of a job's `run`."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from seamline.cli.progress import Progress
from seamline.engines.base import Engine
from seamline.engines.choice import Demand, start_engine
from seamline.engines.local import LocalEngine
from seamline.errors import redact
from seamline.options import EngineOptions, OutputOptions
from seamline.pipelines.datasets import Command
from seamline.pipelines.job import Caller

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def caller(output: OutputOptions, engine: EngineOptions) -> Caller:
    _reuse_freed_memory()
    return Caller(current_command(), output, partial(_start_engine, engine, not output.to))


def current_command() -> Command:
    context = click.get_current_context()
    name = context.command_path.split()[1:]
    settings = {
        key: _listed(value)
        for key, value in context.params.items()
        if context.get_parameter_source(key) not in (ParameterSource.DEFAULT, None)
    }
    line = shlex.join(["seamline", *name, *map(redact, arguments_after(name, sys.argv[1:]))])
    for url in settings.get("webhooks", ()):
        line = line.replace(redact(url), "***")
    return Command(name, settings, line)


def arguments_after(name: list[str], words: list[str]) -> list[str]:
    """A script of spark-submit is given no first word of the name, and an input may be called as one is."""
    return words[words.index(name[-1]) + 1 :] if name[-1] in words[: len(name) + 1] else words


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple) else [] if value is None else [value]


@contextlib.contextmanager
def _start_engine(options: EngineOptions, results_on_stdout: bool, demand: Demand) -> Iterator[Engine]:
    with start_engine(options, demand) as engine, contextlib.closing(Progress(results_on_stdout)) as progress:
        if isinstance(engine, LocalEngine) and sys.stderr.isatty():
            engine.on_progress = progress.show
        yield engine


def _reuse_freed_memory() -> None:
    """By default glibc unmaps each task's buffers, and faulting new ones in costs up to a third of a run."""
    import ctypes

    with contextlib.suppress(AttributeError):  # another C library
        for setting, value in ((_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 1 << 27), (_M_TRIM_THRESHOLD, 1 << 28)):
            ctypes.CDLL(None).mallopt(setting, value)
