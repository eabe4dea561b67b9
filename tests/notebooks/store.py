"""`make notebooks` runs the notebooks, and stores them with their output."""

import contextlib
import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def executed(path):
    """Its own assertions check its results."""
    notebook = nbformat.read(path, 4)
    place = {"metadata": {"path": NOTEBOOKS}}
    return NotebookClient(notebook, timeout=300, resources=place, record_timing=False).execute()


def store():
    from tests.services.readers import ElasticReader, MysqlReader
    from tests.services.servers import elasticsearch_server, mysql_server

    with contextlib.ExitStack() as stack:
        for name, server, reader in (
            ("MYSQL", mysql_server, MysqlReader),
            ("ELASTICSEARCH", elasticsearch_server, ElasticReader),
        ):
            database = stack.enter_context(contextlib.closing(reader(stack.enter_context(server()))))
            os.environ[f"SEAMLINE_{name}_URL"] = database.url
        for path in sorted(NOTEBOOKS.glob("*.ipynb")):
            notebook = executed(path)
            for cell in notebook.cells:
                if cell.cell_type == "code":  # warnings name the paths of this machine
                    cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            nbformat.write(notebook, path)


if __name__ == "__main__":
    store()
