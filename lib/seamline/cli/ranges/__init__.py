"""`seamline ranges`."""

import click

from seamline.cli.ranges import algebra, questions


@click.group(commands=[*algebra.COMMANDS, *questions.COMMANDS])
def ranges() -> None:
    """IP range algebra over IPv4 and IPv6 lists.

    An INPUT is a file, a directory, a glob, a URI, mysql://..., or - for standard input. It may end in
    selectors: '#service=CLOUDFRONT' keeps some rows, and '#region' picks the label.

    \b
    Examples:
      seamline ranges exclusive blocklists/
      seamline ranges subtract blocklists/ --minus allow.txt --format nft
      seamline ranges lookup clients.txt --networks cloud-ranges.json --label region
    """
