"""Click keeps the last value of a repeated option. Here, losing the others is an error."""

import copy
from collections.abc import Sequence

import click


def refuse_repeats(command: click.Command, arguments: Sequence[str]) -> None:
    """Fail if an option that takes one value is given different ones."""
    context = click.Context(command, resilient_parsing=True)
    if isinstance(command, click.Group):
        if arguments and (inner := command.get_command(context, arguments[0])):
            refuse_repeats(inner, arguments[1:])
        return
    parameters = [copy.copy(parameter) for parameter in command.params]
    singles = [
        one for one in parameters if isinstance(one, click.Option) and not (one.multiple or one.is_flag)
    ]
    for option in singles:
        option.multiple = True
    given, _, _ = click.Command(command.name, params=parameters).make_parser(context).parse_args([*arguments])
    for option in singles:
        if len(set(given.get(option.name or "", ()))) > 1:
            raise click.UsageError(f"{max(option.opts, key=len)} takes one value, and was given several")
