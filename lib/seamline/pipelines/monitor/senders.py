"""Sending to databases and webhooks, each from its own thread so that none can hold up the alerts."""

import html
import http.client
import json
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import urlsplit

import polars as pl

from seamline.destinations.encode import json_rows
from seamline.errors import SeamlineError, UsageError, notes, redact
from seamline.pipelines.monitor.state import Batch, StateFile
from seamline.pipelines.monitor.timeline import Update
from seamline.pipelines.traffic.rendering.text import alert_text

_TIMEOUT = 10
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30
_PATIENCE_AT_EXIT = 10  # seconds without progress


class RefusedError(SeamlineError):
    """A failure that another try would not mend."""


@dataclass(frozen=True)
class Target:
    name: str
    tables: Collection[str]
    send: Callable[[str, int, pl.DataFrame], None]  # table, batch number, rows
    row_by_row: bool = False


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn the POST into a GET, and lose the alert without a word."""

    def redirect_request(self, *_: object) -> None:
        return None


def _as_text(alert: pl.DataFrame) -> str:
    """A row that an earlier release left waiting has no causes."""
    if "causes" not in alert.columns:
        alert = alert.with_columns(causes=pl.lit(""))
    return str(alert.select(alert_text()).item())


def webhook(url: str) -> Target:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise UsageError("--webhook takes an http:// or https:// URL with no user name")

    def post(_: str, __: int, alert: pl.DataFrame) -> None:
        # Slack reads < > & as markup, which would let a path ping a channel.
        text = html.escape(_as_text(alert), quote=False)
        body = json.dumps({"text": text} | json.loads(json_rows(alert))).encode()
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        try:
            urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT).close()
        except urllib.error.HTTPError as error:
            may_pass = error.code >= 500 or error.code in (408, 429)
            raise (SeamlineError if may_pass else RefusedError)(f"HTTP {error.code}") from None
        except (OSError, http.client.HTTPException) as error:
            raise SeamlineError(str(getattr(error, "reason", None) or type(error).__name__)) from None

    # The path of a webhook is its secret.
    return Target(
        f"webhook {sha256(url.encode()).hexdigest()[:6]} at {parts.hostname}", ["alerts"], post, True
    )


class Senders:
    def __init__(self, store: StateFile, targets: Sequence[Target]) -> None:
        self.store, self.targets = store, targets
        self.refused = 0
        self.full: set[str] = set()
        self.progress = time.monotonic()
        self.stopping = threading.Event()
        self.wakers = [threading.Event() for _ in targets]
        for pair in zip(targets, self.wakers, strict=True):
            threading.Thread(target=self._send, args=pair, daemon=True).start()

    def batches(self, update: Update) -> list[Batch]:
        names = {name for target in self.targets for name in target.tables}
        tables = {name: update.table(name).drop("due") for name in names}
        return [
            Batch(target.name, name, rows)
            for target in self.targets
            for name in target.tables
            for rows in tables[name].iter_slices(1 if target.row_by_row else 50_000)
        ]

    def wake(self) -> None:
        for waker in self.wakers:
            waker.set()

    def is_pressed(self) -> bool:
        """Whether reading must wait, because a destination's queue is full."""
        sizes, room = self.store.sizes, self.store.room
        full = {target.name for target in self.targets if sizes.get(target.name, 0) > room}
        for name in full - self.full:
            notes.warning(f"{name}: its queue is full; reading waits for it")
        self.full |= full
        return bool(full)

    def finish(self) -> None:
        """Wait while there is progress. Fail if any rows did not arrive and are not saved."""
        self.progress = time.monotonic()
        names = {target.name for target in self.targets}
        while names & set(self.store.waiting()) and time.monotonic() - self.progress < _PATIENCE_AT_EXIT:
            time.sleep(0.05)
        self.stopping.set()
        self.wake()
        waiting = self.store.waiting()
        for name, rows in waiting.items():
            fate = f"wait in {self.store.path} for the next run" if self.store.path else "were not delivered"
            notes.warning(f"{name}: {rows} rows {fate}")
        if lost := self.refused + (0 if self.store.path else sum(waiting.values())):
            raise SeamlineError(f"{lost} rows did not reach their destination")

    def _send(self, target: Target, waker: threading.Event) -> None:
        pause = 0.0
        while not self.stopping.is_set():
            waker.clear()
            if (oldest := self.store.oldest(target.name)) is None:
                waker.wait()
                continue
            number, batch = oldest
            try:
                target.send(batch.table, number, batch.rows)
            except RefusedError as error:
                self.refused += len(batch.rows)
                notes.error(f"{target.name} refused an alert: {error}")
            except Exception as error:
                if not pause:
                    notes.warning(
                        f"{target.name}: {redact(str(error)).removeprefix(target.name + ': ')}; trying again"
                    )
                pause = min(max(2 * pause, _FIRST_PAUSE), _LONGEST_PAUSE)
                self.stopping.wait(pause)
                continue
            if self.stopping.is_set():
                return
            if pause:
                notes.info(f"{target.name} answers again")
            self.store.remove(number)
            pause, self.progress = 0, time.monotonic()
