"""Describes the run of a command that assembles its own job."""

from collections.abc import Sequence

from seamline.cli.caller import current_command
from seamline.destinations.base import Run
from seamline.options import OutputOptions
from seamline.pipelines import datasets
from seamline.sources.files import Source


def describe_run(sources: Sequence[Source], output: OutputOptions) -> Run:
    return datasets.describe_run(current_command(), sources, output)
