"""How a run that is still loading is told from one whose process has gone."""

import os
import socket
import time
from typing import NamedTuple

RENEWAL_SECONDS = 60.0
LEASE_SECONDS = 900


class Lease(NamedTuple):
    """Which process is loading a run, and when it last said so."""

    owner: str
    renewed: int

    @classmethod
    def now(cls) -> "Lease":
        return cls(f"{_machine()} {os.getpid()}", int(time.time()))

    @property
    def is_abandoned(self) -> bool:
        machine, _, process = self.owner.rpartition(" ")
        return time.time() - self.renewed > LEASE_SECONDS or (
            machine == _machine() and not _exists(int(process))
        )


def _machine() -> str:
    """Containers may share a host name, yet number their processes apart."""
    namespace = "/proc/self/ns/pid"
    return f"{socket.gethostname()}/{os.stat(namespace).st_ino if os.path.exists(namespace) else 0}"


def _exists(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
