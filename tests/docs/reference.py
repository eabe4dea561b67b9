"""Prints docs/cli.md from the commands' own help."""

import click

from seamline.cli.main import seamline


def sections(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **seamline.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for inner in command.list_commands(context):
            yield from sections(command.get_command(context, inner), inner, context)


def reference():
    return "\n".join(
        ["# Command reference\n\n`make reference` writes this page.\n", *sections(seamline, "seamline")]
    )


if __name__ == "__main__":
    print(reference(), end="")
