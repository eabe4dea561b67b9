"""Starts a job for the commands that assemble their own."""

import contextlib
from collections.abc import Sequence

from seamline.cli.caller import caller
from seamline.destinations.base import Catalogue
from seamline.engines.choice import Demand
from seamline.options import EngineOptions, OutputOptions
from seamline.pipelines import job
from seamline.sources.files import Source


def start_job(
    sources: Sequence[Source],
    catalogue: Catalogue,
    output: OutputOptions,
    engine: EngineOptions,
    demand: Demand,
) -> contextlib.AbstractContextManager[job.Job]:
    return job.start_job(caller(output, engine), sources, catalogue, demand)
