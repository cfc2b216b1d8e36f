PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Tests start Assay hundreds of times, and each would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-thorough lint docs bench pins

demo: .venv/.examples
	rm -rf examples/digits/.assay
	assay run examples/digits --seed 1
	assay holdout examples/digits

test: .venv/.dev
	pytest --numprocesses 3 --dist worksteal -q -m "not slow"

test-slow: .venv/.dev
	pytest --numprocesses 3 --dist worksteal -q -m "slow and not thorough"

test-thorough: .venv/.dev
	bash .ci/tools thorough
	pytest --numprocesses 3 --dist worksteal -q -m thorough

lint: .venv/.dev
	ruff check .
	ruff format --check .
	mypy
	lint-imports

docs: .venv/.dev
	python .ci/reference.py >docs/reference.md
	python .ci/docs.py

bench: .venv/.dev
	python benchmarks/keep_rule.py
	python benchmarks/tuner.py
	python benchmarks/harness.py
	python benchmarks/workers.py
	python benchmarks/populations.py
	python benchmarks/cluster.py
	python benchmarks/view.py
	python benchmarks/screen.py
	python benchmarks/regrade.py
	python benchmarks/study.py
	python benchmarks/inputs.py
	python benchmarks/crossing.py
	python benchmarks/timing.py
	python benchmarks/comparing.py
	python benchmarks/equal_time.py
	python benchmarks/projects.py
	python benchmarks/kills.py

# Names and versions only, for every Python from 3.11 on.
pins: .venv/.dev
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file constraints.txt

.venv/.examples: EXTRAS = examples
.venv/.dev: EXTRAS = examples,hub,ray,dev
.venv/.examples .venv/.dev: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
