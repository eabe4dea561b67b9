PYTHON ?= python3
BIN := .venv/bin
OLDEST := $(CURDIR)/.venv/spark-3.5
OLDEST_TESTS := $(addprefix tests/engines/test_,versions.py sql.py jobs.py) \
  tests/engines/test_scale.py::test_a_task_receives_its_own_part_of_a_long_plan_alone \
  tests/engines/test_streams.py::test_lookup_labels_a_stream_from_a_table_of_any_size
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-spark-3.5 lint bench reference notebooks java clean

demo: .venv/.installed
	@echo "== Addresses on exactly one blocklist entry"
	@$(BIN)/seamline ranges exclusive examples/ranges/blocklist-a.txt examples/ranges/blocklist-b.txt
	@echo; echo "== Three servers' logs in time order"
	@$(BIN)/seamline merge examples/logs --source
	@echo; echo "== The first traffic report, and the alerts"
	@$(BIN)/seamline traffic examples/access.log --networks examples/networks.csv > .venv/demo.txt
	@awk '/^[0-9]/ { shown = !reports++ } /^[A-Z]/ { shown = 1 } shown' .venv/demo.txt

# One worker has the servers and one Spark, and both often wait.
test: java .venv/.developing
	$(BIN)/pytest -n 3 --dist loadgroup $(ARGS)

test-spark-3.5: $(OLDEST)/.installed
	JAVA_HOME=$(OLDEST)/lib/jvm  $(OLDEST)/bin/python -m pytest $(or $(ARGS),$(OLDEST_TESTS))

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: java .venv/.developing
	$(BIN)/python -m benchmarks $(ARGS)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.destinations)

reference: .venv/.developing
	$(BIN)/python -m tests.docs.reference > docs/cli.md

notebooks: java .venv/.developing
	$(BIN)/python -m tests.notebooks.store

java: .venv/.developing
	@$(BIN)/python -c 'import sys, pyspark; from seamline.engines.spark.launch import java_fault; \
	sys.exit(java_fault(pyspark.__version__))'

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Seamline needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/.developing: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.installed

# Spark 3.5 needs an older Python and Java. pip fails here if a floor has risen above what a cluster has.
$(OLDEST)/.installed: pyproject.toml constraints-spark-3.5.txt
	@command -v micromamba > /dev/null || { echo "This needs micromamba, to install Python 3.11 and Java 17." >&2; exit 1; }
	test -x $(OLDEST)/bin/pip || micromamba create --yes --quiet --prefix $(OLDEST) -c conda-forge python=3.11 openjdk=17 pip
	$(OLDEST)/bin/pip install --quiet --no-compile --root-user-action ignore -c constraints-spark-3.5.txt \
	  -e . chispa hypothesis mmdb-writer pytest
	@touch $@

clean:
	rm -rf .venv benchmarks/data dist
