"""`--config FILE`: a command's options in TOML, under their own names."""

import difflib
from typing import Any

import click

from seamline.errors import UsageError, excerpt


def _load(context: click.Context, _: click.Parameter, path: str | None) -> None:
    """The file gives the defaults, so the command line and the environment win."""
    if path is None:
        return
    import tomllib

    try:
        with open(path, "rb") as file:
            table = tomllib.loads(file.read().decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from error
    known = {
        max(parameter.opts, key=len).lstrip("-"): parameter
        for parameter in context.command.params
        if parameter.expose_value
    }
    defaults: dict[str, Any] = {}
    for key, value in table.items():
        parameter = known.get(key.replace("_", "-"))
        if parameter is None:
            close = difflib.get_close_matches(key, known, 1)
            advice = f"did you mean {close[0]}?" if close else "the keys are inputs and the options of --help"
            raise UsageError(f"{path}: unknown key {excerpt(key)}; {advice}")
        if parameter.name in defaults:
            raise UsageError(f"{path}: {key} is given twice")
        defaults[parameter.name or ""] = _as_typed(parameter, value, f"{path}: {key}")
    context.default_map = defaults


def _as_typed(parameter: click.Parameter, value: Any, where: str) -> Any:
    """A value as it would be on the command line. A table stands for several `NAME=VALUE`."""
    if isinstance(value, bool) != getattr(parameter, "is_flag", False):
        raise UsageError(f"{where} takes {'a value' if isinstance(value, bool) else 'true or false'}")
    if parameter.multiple or parameter.nargs == -1:
        pairs = [f"{name}={inner}" for name, inner in value.items()] if isinstance(value, dict) else value
        return [str(one) for one in pairs] if isinstance(pairs, list) else [str(pairs)]
    if isinstance(value, list | dict):
        raise UsageError(f"{where} takes one value")
    return value if isinstance(value, bool) else str(value)


config_option = click.option(
    "--config",
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=_load,
    help="Take inputs and options from this TOML file. The command line wins.",
)
