import re

import nbformat
import pytest

from tests.notebooks.store import NOTEBOOKS, executed

PLOTS = {"1-ranges.ipynb": 4, "2-incident.ipynb": 2, "3-databases.ipynb": 2}


def plots_in(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return sum("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_stored_with_its_plots_and_uses_the_public_api(path):
    notebook = nbformat.read(path, 4)
    assert plots_in(notebook) == PLOTS[path.name]
    assert not re.search(r"(from|import) seamline\.|[ \"']/(tmp|home|root)/", path.read_text())


@pytest.mark.parametrize(
    "name", [pytest.param("1-ranges.ipynb", marks=pytest.mark.spark), "2-incident.ipynb"]
)
def test_a_notebook_runs(name):
    assert plots_in(executed(NOTEBOOKS / name)) == PLOTS[name]


@pytest.mark.service
def test_the_notebook_of_databases_runs(mysql, elastic, monkeypatch):
    monkeypatch.setenv("SEAMLINE_MYSQL_URL", mysql.url)
    monkeypatch.setenv("SEAMLINE_ELASTICSEARCH_URL", elastic.url)
    assert plots_in(executed(NOTEBOOKS / "3-databases.ipynb")) == PLOTS["3-databases.ipynb"]
