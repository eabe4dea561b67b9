"""The `seamline` command: its entry point, messages and exit codes. Nothing heavy is imported from here."""

import gc
import importlib
import io
import logging
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

import click

from seamline.cli.repeats import refuse_repeats
from seamline.errors import SeamlineError, UsageError, inert, notes, redact

BAD_DATA, BAD_USAGE = 1, 2
_COMMANDS = ("ranges", "merge", "top", "traffic", "monitor", "datasets", "generate")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"seamline.cli.{cmd_name}"), cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing:
            refuse_repeats(self, args)
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="seamline", message="seamline %(version)s")
@click.option("--debug", is_flag=True, expose_value=False, help="Show a traceback on errors (or DEBUG=true).")
def seamline() -> None:
    """IP range algebra, log merging and traffic alerts, in-process or on Spark.

    \b
    Examples:
      seamline ranges exclusive blocklists/
      seamline merge 'servers/*/app.log*' --to incident.log
      seamline traffic access.log --networks cloud-ranges.json
      tail -F access.log | seamline monitor
    """


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        for line in redact(record.getMessage()).split("\n"):
            print(inert(line), file=sys.stderr, flush=True)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    notes.handlers, notes.propagate = [_Notes()], False
    notes.setLevel(logging.INFO)
    try:
        return seamline.main(list(arguments), "seamline", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show(shown := io.StringIO())
        notes.error(shown.getvalue().rstrip())
        return BAD_USAGE
    except (click.Abort, KeyboardInterrupt):
        return 128 + signal.SIGINT
    except SystemExit as stop:
        return int(stop.code or 0)
    except Exception as error:
        if "--debug" in arguments or os.environ.get("DEBUG", "").lower() in ("true", "1"):
            notes.error(traceback.format_exc())
        known = isinstance(error, SeamlineError)
        notes.error(str(error) if known else f"{type(error).__name__}: {error} (--debug shows where)")
        return BAD_USAGE if isinstance(error, UsageError) else BAD_DATA


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # unused, and its threads spin at start-up
    gc.set_threshold(400_000)  # the imports make many objects and no garbage
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    code = run(sys.argv[1:] if arguments is None else arguments)
    if "pyspark" in sys.modules:
        sys.exit(code)
    sys.stderr.flush()
    sys.stdout.flush()
    os._exit(code)  # all is closed by now, and unloading the libraries would take a tenth of a short run


def spark_job(command: str) -> NoReturn:
    """The entry point of the scripts for spark-submit."""
    main([command, *sys.argv[1:], "--engine", "spark"])
