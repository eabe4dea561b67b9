"""Generate: tasks draw the sample block by block, each block from a seed of its own."""

from seamline.engines.choice import Demand
from seamline.pipelines.generate.options import LogSample, Sample
from seamline.pipelines.generate.outputs import catalogue_of, output_of, write_servers
from seamline.pipelines.job import Caller, start_job


def run(sample: Sample, caller: Caller) -> None:
    if isinstance(sample, LogSample) and sample.files > 1:
        with caller.start_engine(Demand()) as engine:
            write_servers(engine, sample, caller.output.to)
        return
    with start_job(caller, [], catalogue_of(sample), Demand()) as job:
        job.deliver([output_of(job.engine, sample)], {})
