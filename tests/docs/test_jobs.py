import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("job", sorted((ROOT / "jobs").glob("*.py")), ids=lambda path: path.name)
def test_a_job_names_its_command_and_the_file_of_each_stage(job):
    text = job.read_text()
    assert re.search(rf"spark-submit .*jobs/{job.name} ", text)
    folder = ROOT / re.search(r"under (\S+),", text)[1]
    files = re.findall(r"(?m)^\d\. .* (\S+\.py)$", text)
    assert len(files) >= 4
    assert [name for name in files if not (folder / name).exists()] == []
