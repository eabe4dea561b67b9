"""A progress bar on standard error, for runs that take a while."""

import sys
import time
from dataclasses import dataclass, field
from typing import Any

_PATIENCE = 1.5  # seconds of work before a progress bar appears


@dataclass
class Progress:
    results_on_stdout: bool
    began: float = field(default_factory=time.monotonic)
    bar: Any = None

    def show(self, done: int, total: int) -> None:
        if done == total or (self.results_on_stdout and sys.stdout.isatty()):
            self.close()
            return
        if self.bar is None and time.monotonic() - self.began > _PATIENCE:
            from rich.console import Console
            from rich.progress import Progress as Bar

            self.bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.bar.add_task("working")
            self.bar.start()
        if self.bar is not None:
            self.bar.update(self.bar.task_ids[0], completed=done, total=total)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.stop()
            self.bar = None
