import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import seamline

COMPILING = "compiling kernels"
PROGRAM = """
import logging
logging.basicConfig(level=logging.INFO)
from seamline.probe.outer import answer
print(answer(1))
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with a kernel that reaches a constant through two files in other folders."""
    root = shutil.copytree(Path(seamline.__file__).parent, tmp_path / "seamline")
    (root / "probe/deep").mkdir(parents=True)
    (root / "probe/deep/numbers.py").write_text("STEP = 1\n")
    (root / "probe/deep/inner.py").write_text(
        '"""."""\nfrom seamline.kernels.compiled import inline\nfrom seamline.probe.deep import numbers\n'
        "@inline\ndef step(value):\n    return value + numbers.STEP\n"
    )
    (root / "probe/outer.py").write_text(
        '"""."""\nfrom seamline.kernels.compiled import kernel\nfrom seamline.probe.deep.inner import step\n'
        "@kernel\ndef answer(value):\n    return step(value)\n"
    )
    return root


def answer(package, prelude="", ending=""):
    """What the kernel returns, and whether it had to be compiled."""
    paths = {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": str(package.parent / "cache")}
    command = [sys.executable, "-B", "-c", prelude + PROGRAM + ending]
    done = subprocess.run(command, env=os.environ | paths, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), COMPILING in done.stderr


def test_a_change_in_any_file_that_a_kernel_reaches_compiles_it_again(package):
    assert answer(package) == (2, True)
    assert answer(package) == (2, False)
    (package / "probe/deep/numbers.py").write_text("STEP = 5\n")
    assert answer(package) == (6, True)


def test_a_damaged_file_is_compiled_again_and_mended(package):
    answer(package)
    for damage in (
        lambda content: b"",
        lambda content: bytes(len(content)),
        lambda content: content[:2000] + b"\xff" * 40 + content[2040:],
    ):
        (file,) = (package.parent / "cache").iterdir()
        file.write_bytes(damage(file.read_bytes()))
        assert answer(package) == (2, True)
    assert answer(package) == (2, False)


def test_a_write_that_fails_leaves_nothing_and_stops_nothing(package):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert answer(package, full_disk) == (2, True)
    assert not list((package.parent / "cache").iterdir())


def test_loading_a_kernel_readies_neither_numbas_allocator_nor_its_own_functions(package):
    with open(package / "probe/outer.py", "a") as source:
        source.write(
            "import numpy\n@kernel\ndef fill(cells):\n    cells.fill(7)\n"
            "def answer(value):\n    fill(cells := numpy.zeros(value, int))\n    return cells[0]\n"
        )
    assert answer(package) == (7, True)
    check = "assert not numba.core.runtime.rtsys._init and 'numba.np.arrayobj' not in sys.modules"
    assert answer(package, ending=f"import sys, numba; {check}") == (7, False)
