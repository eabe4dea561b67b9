"""Time Seamline beside its peers, and print the results as Markdown."""

import argparse
import compileall
import contextlib
import importlib.metadata
import os
import platform
import re
import sys
import sysconfig
import time
import warnings
from itertools import groupby
from pathlib import Path

from benchmarks import live, on_spark
from benchmarks.cases import GROUPS
from benchmarks.contest import COLUMNS, contest, prepare
from benchmarks.inputs import RECIPES, Inputs
from benchmarks.timing import ROOT, Failed, print_heading, shell

# Groups that measure something other than whole processes.
_SPECIAL = {
    "monitor": live.run,
    "spark": on_spark.beside_plain,
    "spark-metrics": on_spark.by_metrics,
    "spark-python": on_spark.from_python,
}
_LIBRARIES = ("seamline", "numba", "numpy", "pyarrow", "polars", "duckdb", "chdb", "pyspark")
_PROGRAMS = {"iprange": "--version", "sort": "--version", "lnav": "-V", "goaccess": "-V", "java": "-version"}


def main() -> int:
    options = _options()
    inputs = Inputs(options.scale, options.data.resolve())
    failures: list[Failed] = []
    for folder in (ROOT / "lib", sysconfig.get_path("purelib")):  # as after a usual install
        with warnings.catch_warnings(action="ignore"):  # of the libraries' own syntax
            compileall.compile_dir(folder, quiet=2)
    if options.prepare:
        for name in RECIPES:
            inputs.path(name)
    else:
        print(f"{_machine()}\n\nMedians of {options.rounds} rounds at scale {options.scale:g}.", flush=True)

    @contextlib.contextmanager
    def going_on():
        try:
            yield
        except Failed as failure:
            failures.append(failure)
            print(f"FAILED {failure}", file=sys.stderr, flush=True)

    for group in options.groups or [*GROUPS, *_SPECIAL]:
        began = time.monotonic()
        cases = [case for case in GROUPS.get(group, ()) if options.k in case.ours.name]
        if options.prepare:
            for case in cases:
                with going_on():
                    prepare(case, inputs)
        elif group in _SPECIAL:
            with going_on():
                _SPECIAL[group](inputs, options.rounds, options.k)
        elif cases:
            print_heading(group, *COLUMNS)
            for _, heat in groupby(cases, lambda case: [peer.command for peer in case.peers] or case):
                with going_on():
                    contest(list(heat), inputs, options.rounds, options.thorough)
        print(f"{group} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return 1 if failures else 0


def _options() -> argparse.Namespace:
    names = [*GROUPS, *_SPECIAL]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(names)} (default: all)")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the rows whose name holds this")
    parser.add_argument("--scale", type=float, default=1, help="multiply the size of every input by this")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command (default: 3)")
    parser.add_argument("--thorough", action="store_true", help="repeat even the slowest commands")
    parser.add_argument("--data", type=Path, default=Inputs.data, help="where the inputs are kept")
    parser.add_argument("--prepare", action="store_true", help="only make the inputs and the peers' answers")
    options = parser.parse_intermixed_args()
    if unknown := set(options.groups) - set(names):
        parser.error(f"there is no group {min(unknown)}; use -k for rows, or one of {', '.join(names)}")
    if options.rounds < 1 or options.scale <= 0:
        parser.error("--rounds and --scale must be positive")
    return options


def _machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    hardware = (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB"
    )
    versions = [f"Python {platform.python_version()}"]
    versions += [f"{name} {importlib.metadata.version(name)}" for name in _LIBRARIES]
    for program, flag in _PROGRAMS.items():
        number = re.search(r"\d+(\.\d+)+", shell(f"{program} {flag} 2>&1 || true"))
        versions.append(f"{program} {number[0] if number else 'missing'}")
    return f"{hardware}. {', '.join(versions)}."


if __name__ == "__main__":
    sys.exit(main())
