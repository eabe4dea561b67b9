import gzip
import os
import pickle

import numpy as np

from seamline.sources.finding import find_sources
from seamline.sources.rereading import KeptFiles, RunReader


def test_runs_are_the_same_from_kept_files_other_files_and_archives(tmp_path):
    contents = [bytes(range(first, first + 100)) for first in range(5)]
    for number, content in enumerate(contents):
        (tmp_path / str(number)).write_bytes(content if number else gzip.compress(content))
    sources, kept = find_sources([str(tmp_path)]), KeptFiles()
    kept.most, target = 2, np.empty(40, np.uint8)
    for offset in (5, 50, 90):
        with RunReader(kept) as files:
            for number, source in enumerate(sources):
                count = files.read(number, source, offset, target)
                assert target[:count].tobytes() == contents[number][offset : offset + 40]
    assert len(kept.descriptors) == 2


def test_kept_files_stay_in_their_process_and_close_with_the_last_reference(tmp_path):
    (tmp_path / "log").write_bytes(b"text")
    (source,), kept = find_sources([str(tmp_path)]), KeptFiles()
    with source.open() as stream:
        kept.offer(source, stream)
    link = f"/dev/fd/{kept.descriptors[source.path]}"
    assert not pickle.loads(pickle.dumps(kept)).descriptors
    assert os.path.exists(link)
    del kept
    assert not os.path.exists(link)
