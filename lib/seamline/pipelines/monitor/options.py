"""The options of the monitor, beside those that it shares with traffic."""

from dataclasses import dataclass

from seamline.errors import UsageError

_HIGHEST_PORT = 65_535
KAFKA = "kafka://"
FORMS = ("text", "csv", "jsonl")


@dataclass(frozen=True)
class MonitorOptions:
    follow: bool = False
    from_start: bool = False
    lateness: int = 5
    state: str | None = None
    webhooks: tuple[str, ...] = ()
    metrics: str | None = None

    def __post_init__(self) -> None:
        self.metrics_address()

    def metrics_address(self) -> tuple[str, int] | None:
        if self.metrics is None:
            return None
        host, _, port = self.metrics.rpartition(":")
        if not port.isdecimal() or int(port) > _HIGHEST_PORT:
            raise UsageError("--metrics takes a port, or a host and a port such as 0.0.0.0:9464")
        return host.strip("[]") or "127.0.0.1", int(port)
