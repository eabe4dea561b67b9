"""The range commands that answer a question about lists."""

from typing import Any

import click

from seamline.cli.options import shared
from seamline.cli.ranges import options
from seamline.options import EngineOptions, ListOptions, OutputOptions
from seamline.pipelines.ranges.options import SET_FORMS, TABLE_FORMS, TEXT, LookupOptions, QuestionOptions

_PATH = click.Path(readable=False)


@click.command()
@click.argument("addresses", type=_PATH, default="-")
@click.option("--networks", metavar="INPUT", multiple=True, help="The ranges that give the label. Repeats.")
@click.option(
    "--add",
    metavar="NAME=INPUT",
    multiple=True,
    help="Keep the columns of ADDRESSES, and add one with what INPUT says. Repeats.",
)
@click.option(
    "--column", metavar="NAME|NUMBER", help="The column of ADDRESSES to look up. Default: found in the file."
)
@options.reading(shared.label)
@shared.output_options(TABLE_FORMS)
@shared.engine_options
def lookup(
    addresses: str,
    networks: tuple[str, ...],
    add: tuple[str, ...],
    column: str | None,
    lists: ListOptions,
    skip: tuple[str, ...],
    output: OutputOptions,
    engine: EngineOptions,
) -> None:
    """Label each address with the narrowest range that holds it.

    ADDRESSES is a list, or a table in CSV, JSON lines or Parquet.

    \b
    Examples:
      seamline ranges lookup clients.txt --networks offices.csv --networks cloud-ranges.json
      seamline ranges lookup flows.csv --column src --add 'country=City.mmdb#country.iso_code'
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.lookup.run import run_lookup

    added: dict[str, list[str]] = {}
    for name, _, given in (text.partition("=") for text in add):
        added.setdefault(name, []).extend([given] if given else [])
    asked = LookupOptions(lists, column, skip=skip, add=added)
    run_lookup([addresses], networks, asked, caller(output, engine))


@click.command()
@shared.inputs
@options.reading()
@options.forms(options.family)
@shared.output_options(TABLE_FORMS)
@shared.engine_options
def compare(inputs: tuple[str, ...], output: OutputOptions, engine: EngineOptions, **asked: Any) -> None:
    """The addresses that each pair of inputs shares, and their share of each.

    \b
    Example:
      seamline ranges compare blocklists/
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.questions.compare import run_compare

    run_compare(inputs, QuestionOptions(**asked), caller(output, engine))


@click.command()
@click.argument("old", type=_PATH)
@click.argument("new", type=_PATH)
@options.reading()
@options.forms(options.family, options.template)
@shared.output_options(SET_FORMS)
@shared.engine_options
def diff(old: str, new: str, output: OutputOptions, engine: EngineOptions, **asked: Any) -> None:
    """The addresses that NEW has gained (+) and lost (-). In a template, {change} is the sign.

    \b
    Example:
      seamline ranges diff yesterday.txt today.txt --format cidr
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.questions.diff import run_diff

    run_diff([old], [new], QuestionOptions(**asked), caller(output, engine))


@click.command()
@click.argument("entry")
@shared.inputs
@options.reading(shared.label)
@shared.output_options(TABLE_FORMS)
@shared.engine_options
def why(
    entry: str, inputs: tuple[str, ...], output: OutputOptions, engine: EngineOptions, **asked: Any
) -> None:
    """The file and line of each row that touches ENTRY: an address, a CIDR or a range.

    \b
    Example:
      seamline ranges why 192.0.2.40 blocklists/
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.questions.why import run_why

    run_why(inputs, QuestionOptions(**asked), caller(output, engine), entry)


@click.command()
@click.argument("networks", metavar="LIST", type=_PATH)
@shared.inputs
@click.option("-v", "--invert-match", is_flag=True, help="Keep the lines that hold no address in LIST.")
@options.reading()
@shared.output_options([TEXT])
@shared.engine_options
def grep(
    networks: str,
    inputs: tuple[str, ...],
    invert_match: bool,
    output: OutputOptions,
    engine: EngineOptions,
    **asked: Any,
) -> None:
    """The lines of any text that hold an address in LIST, unchanged.

    It exits with 0 whether or not a line matched.

    \b
    Examples:
      seamline ranges grep blocklists/ '/var/log/auth.log*'
      tail -F mail.log | seamline ranges grep 192.0.2.0/24
    """
    from seamline.cli.caller import caller
    from seamline.pipelines.ranges.questions.grep import run_grep

    run_grep([networks], inputs, QuestionOptions(**asked), caller(output, engine), invert_match)


COMMANDS = [lookup, compare, diff, why, grep]
