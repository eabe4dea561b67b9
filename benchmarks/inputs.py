"""The benchmarks' inputs, each made once for each scale."""

import hashlib
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import ROOT, shell

_NAME = re.compile(r"@([\w.-]+)")
_FEWEST_ROWS = 5000

# Name: (rows at scale 1, the command that writes $TO). In any command, @name stands for an input.
_RANGES = "seamline generate ranges -n $ROWS --to $TO"
_LOGS = "seamline generate logs -n $ROWS --to $TO"
_TRAFFIC = "seamline generate traffic -n $ROWS --to $TO"
_AS_DOCKER = "python -m benchmarks.docker_log"
RECIPES = {
    "ranges-20m.txt": (20e6, _RANGES),
    "ranges-10m.txt": (10e6, _RANGES),
    "ranges-2m.txt": (2e6, f"{_RANGES} --seed 1"),
    "ranges-1m.txt": (1e6, f"{_RANGES} --seed 2"),
    "ranges-5k.txt": (0, _RANGES),
    "ranges-2m.csv": (2e6, f"{_RANGES} --seed 1"),
    "ranges-2m.parquet": (2e6, f"{_RANGES} --seed 1"),
    "giant-2m.txt": (2e6, f"{_RANGES} --shape giant"),
    "narrow-2m.txt": (2e6, f"{_RANGES} --shape narrow"),
    "copies-2m.txt": (2e6, f"{_RANGES} --shape copies"),
    "giant-20m.txt": (20e6, f"{_RANGES} --shape giant"),
    "narrow-20m.txt": (20e6, f"{_RANGES} --shape narrow"),
    "copies-20m.txt": (20e6, f"{_RANGES} --shape copies"),
    "ipv6-5m.txt": (5e6, f"{_RANGES} --family 6"),
    "labelled-1m.csv": (1e6, f"{_RANGES} --labels 5000"),
    # An ASOF join needs ranges that do not overlap.
    "networks-1m.csv": (0, "seamline ranges flatten @labelled-1m.csv --to $TO"),
    "attributes-1m.csv": (1e6, "python -m benchmarks.attributes $ROWS > $TO"),
    "blocks-1m.csv": (0, "cut -d, -f1,2 @attributes-1m.csv > $TO"),
    "blocklist.txt": (0, "(seamline generate ranges -n 20000 --entries addresses; echo 198.18.0.0/20) > $TO"),
    "addresses-20m.txt": (20e6, f"{_RANGES} --entries addresses --seed 3"),
    "logs-5gb-64": (42e6, f"{_LOGS} --files 64"),
    "logs-5gb-1000": (42e6, f"{_LOGS} --files 1000"),
    "logs-5gb-traces": (38.5e6, f"{_LOGS} --files 64 --multi-line 0.05"),
    "logs-5gb.tar.gz": (0, "tar -C @logs-5gb-64 -c . | python -m isal.igzip -1 > $TO"),
    "logs-1gb": (8.4e6, f"{_LOGS} --files 64"),
    "logs-100mb": (840e3, f"{_LOGS} --files 64"),
    "logs-gzip": (3e6, f"{_LOGS} --files 64 --compress gz"),
    "logs-traces": (3e6, f"{_LOGS} --files 64 --multi-line 0.05"),
    "logs-shuffled": (3e6, f"{_LOGS} --files 4 --shuffled"),
    "logs-25mb": (200e3, f"{_LOGS} --files 8"),
    "logs-5k": (0, f"{_LOGS} --files 4"),
    "access-30m.log": (30e6, f"{_TRAFFIC} --rate 300"),
    "access-30m.csv": (30e6, f"{_TRAFFIC} --rate 300"),
    "access-5m.log": (5e6, f"{_TRAFFIC} --rate 300"),
    "access-30m.log.gz": (30e6, f"{_TRAFFIC} --rate 300"),
    "access-30m.jsonl": (30e6, f"{_TRAFFIC} --rate 300"),
    "docker-20m.log": (20e6, f"seamline generate traffic -n $ROWS --rate 300 | {_AS_DOCKER} > $TO"),
    "timed-20m.log": (20e6, "python -m benchmarks.timed_log $ROWS > $TO"),
    "access-3m.log.gz": (3e6, f"{_TRAFFIC} --rate 300"),
    "access-500k.log": (500e3, f"{_TRAFFIC} --rate 300"),
    "access-5k.log": (0, _TRAFFIC),
    "access-30-days.log": (3.9e6, f"{_TRAFFIC} --rate 1"),
}


@dataclass(frozen=True)
class Inputs:
    scale: float
    data: Path = ROOT / "benchmarks" / "data"

    @property
    def folder(self) -> Path:
        return self.data / f"scale-{self.scale:g}"

    def path(self, name: str) -> Path:
        rows, recipe = RECIPES[name]
        command = self.fill(recipe).replace("$ROWS", str(max(int(rows * self.scale), _FEWEST_ROWS)))
        path = self.folder / name
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            drafts = self.folder / "drafts"
            shutil.rmtree(drafts, ignore_errors=True)
            drafts.mkdir(parents=True)
            shell(command.replace("$TO", shlex.quote(str(drafts / name))))
            (drafts / name).rename(path)
        return path

    def fill(self, command: str) -> str:
        """Put paths in place of the names in a command."""
        return _NAME.sub(lambda name: shlex.quote(str(self.path(name[1]))), command)

    def files(self, command: str) -> list[Path]:
        paths = [self.path(name) for name in dict.fromkeys(_NAME.findall(command))]
        return [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]

    def remembered(self, command: str) -> str:
        """What a peer's command prints. It runs again only if it, its inputs or its program changed."""
        programs = [
            ROOT / f"{module.replace('.', '/')}.py" for module in re.findall(r"python -m (\S+)", command)
        ]
        state = [file.stat().st_mtime_ns for file in [*self.files(command), *programs]]
        note = self.folder / "answers" / hashlib.sha256(repr((command, state)).encode()).hexdigest()[:24]
        if not note.exists():
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(shell(self.fill(command)))
        return note.read_text()
