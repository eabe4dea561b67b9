"""Each option of a command is a keyword of its Python function, and the other way round."""

import inspect
import typing

import click
import pytest

import seamline
from seamline.cli.main import seamline as root

# Python picks its engine by `spark=` or by the kind of DataFrame, and raises errors with their tracebacks.
ENGINE_OPTIONS = {"engine", "master", "memory", "debug"}
# An exit code and a file of options: a program has the table of alerts, and `**settings`.
PROCESS_OPTIONS = {"fail_on_alert", "config"}
KEYWORDS = {"for": "hold", "set": "set_column", "field": "fields", "webhook": "webhooks"}
# These concern the DataFrames that go in or come back.
ONLY_IN_PYTHON = {"merge": {"column"}, "lookup": {"into"}, "traffic": {"tables"}, "monitor": {"checkpoint"}}


def commands():
    context = click.Context(root)
    found = {name: root.get_command(context, name) for name in root.list_commands(context)}
    del found["generate"]  # its function takes the fields of the very dataclasses that the command fills
    operations = found.pop("ranges").commands
    datasets = {f"{name}_datasets": command for name, command in found.pop("datasets").commands.items()}
    return found | operations | datasets


def keywords_of(function):
    names = set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            (settings,) = typing.get_args(typing.get_type_hints(function)[name])
            names |= set(settings.__annotations__)
        else:
            names.add(name)
    return names


@pytest.mark.parametrize(("name", "command"), commands().items())
def test_both_interfaces_have_every_option(name, command):
    spelled = {max(parameter.opts, key=len).lstrip("-").replace("-", "_") for parameter in command.params}
    options = {KEYWORDS.get(option, option) for option in spelled - ENGINE_OPTIONS - PROCESS_OPTIONS}
    options -= {"format"} if name.endswith("_datasets") else set()  # they return their table, and write none
    assert options == keywords_of(getattr(seamline, name)) - {"spark"} - ONLY_IN_PYTHON.get(name, set())
