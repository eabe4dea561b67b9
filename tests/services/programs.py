"""Installing and running the programs that tests need."""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path


class UnavailableError(Exception):
    pass


def cached(name, make):
    """A folder that `make` fills once for all runs."""
    # OpenSearch will not run as root, and other users cannot reach root's home.
    home = Path("/var/cache") if os.geteuid() == 0 else Path.home() / ".cache"
    cache = Path(os.environ.get("SEAMLINE_TEST_CACHE") or home / "seamline-services")
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (cache / name / "complete").exists():
            shutil.rmtree(cache / name, ignore_errors=True)
            make(cache / name)
            (cache / name / "complete").touch()
    return cache / name


def installed(*packages):
    """The prefix of a conda-forge environment that has these packages."""

    def create(prefix):
        if not shutil.which("micromamba"):
            raise UnavailableError(f"micromamba is not here to install {packages[0]}")
        command = ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *packages]
        done = subprocess.run(command, capture_output=True, text=True, umask=0o022)
        if done.returncode:
            raise UnavailableError(f"micromamba could not install {packages[0]}: {done.stderr[-500:]}")

    return cached(packages[0].partition("=")[0], create)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=180):
    """Poll until the condition is true, and return its value. A refused connection counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.1)
    raise TimeoutError(f"gave up waiting for {what}")


@contextlib.contextmanager
def running(command, log, ready=None, **settings):
    """A process in a group of its own, which is killed at the end."""
    with open(log, "wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **settings,
        )
    try:
        if ready:
            wait_until(lambda: process.poll() is not None or ready(), command[0])
            assert process.poll() is None, Path(log).read_text()[-3000:]
        yield process
    finally:
        kill(process)


def kill(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def listens(port):
    socket.create_connection(("127.0.0.1", port), 1).close()
    return True
