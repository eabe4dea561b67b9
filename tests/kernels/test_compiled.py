import numpy as np
import pytest

from seamline.kernels import compiled
from seamline.kernels.compiled import apart, inline, kernel
from seamline.kernels.machine import byte


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setattr(compiled.KernelCache, "load_overload", lambda *_: None)
    monkeypatch.setattr(compiled.KernelCache, "save_overload", lambda *_: None)


@pytest.mark.parametrize(("part", "copies"), [(inline, 0), (apart, 1)])
def test_a_part_is_compiled_once_whatever_constants_it_is_given(part, copies, monkeypatch):
    compilations, compile_part = [], compiled.compile_part
    monkeypatch.setattr(
        compiled, "compile_part", lambda *given: compilations.append(1) or compile_part(*given)
    )

    @part
    def shifted(data, at, step):
        return byte(data, at) + step, at > 0

    @kernel
    def total(data, at):
        return shifted(data, 0, 100)[0] + shifted(data, at, 1000)[0] + shifted(data, 2, at)[1]

    assert total(np.array([1, 20, 3], np.uint8), 1) == 1122
    assert len(compilations) == 1
    (code,) = total.inspect_llvm().values()
    assert sum(line.startswith("define") and "shifted" in line for line in code.splitlines()) == copies
