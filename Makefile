# Each target sets up .venv first, so a fresh clone needs only Python 3.11 or later and make.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: quickstart test test-lowest lint clean

quickstart: .venv/base
	$(BIN)/bnlearn-clr run configs/quickstart.yaml

# Many tests start a process, and each would compile pandas again if it could keep no bytecode.
test: .venv/oracles/done
	PYTHONDONTWRITEBYTECODE= PYTHONPATH="$(CURDIR)/.venv/oracles" \
		$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

# The lowest version of each library that pyproject.toml names, but for the oracles that go apart.
test-lowest: .venv/oracles/done
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct \
		--only-binary :all: --requirements pyproject.toml --extra test
	$(BIN)/uv pip install --quiet --python .venv/lowest --no-deps --editable .
	PYTHONDONTWRITEBYTECODE= PYTHONPATH="$(CURDIR)/.venv/oracles" \
		.venv/lowest/bin/python -m pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# Graphviz comes too, where it has a wheel.
.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --only-binary pygraphviz --editable '.[graphviz]' \
		|| $(BIN)/pip install --quiet --editable .
	touch $@

# Most modules of the oracles are never imported, so compiling them all would be wasted.
.venv/full: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[test,lint]'
	touch $@ .venv/base

# The oracles of decision curves and of censored outcomes. lifelines would hold pandas below 3, and
# scikit-survival would pin scikit-learn, so they go in a folder that only the tests see. The import
# makes sure that no test skips them.
.venv/oracles/done: .venv/full
	$(BIN)/pip install --quiet --upgrade --no-deps --ignore-requires-python --target $(@D) \
		dcurves==1.1.7 lifelines==0.30.3 autograd==1.9.1 autograd-gamma==0.5.0 \
		scikit-survival==0.28.0
	PYTHONPATH=$(@D) $(BIN)/python -c "import dcurves, sksurv.metrics"
	touch $@
