"""The options of the monitor, beside those that it shares with traffic."""

from dataclasses import dataclass

FORMS = ("text", "csv", "jsonl")


@dataclass(frozen=True)
class MonitorOptions:
    follow: bool = False
    from_start: bool = False
    lateness: int = 5
    state: str | None = None
    webhooks: tuple[str, ...] = ()
