# `make demo` runs the table-assembly campaign. `make test` runs lint, types and all tests.
PYTHON ?= python3
PIP = -m pip install --quiet --disable-pip-version-check
TOOLS = -r requirements/tools.txt

# Gazebo and the rclpy wheels exist for Linux on x86-64 only.
ifeq ($(shell uname -sm),Linux x86_64)
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda || true)
endif
CREATE = rm -rf $(@D) && $(CONDA) create --quiet --yes --override-channels -c conda-forge -p $(CURDIR)/$(@D)

ifdef CONDA
ENV = .conda
READY = .conda/.ready .conda-jazzy/.ready .conda-harmonic/.ready
export CDV_REQUIRE += gazebo ros
else
ENV = .venv
READY = .venv/.tools
endif

.PHONY: demo test lint environments

demo: .venv/.ready
	.venv/bin/cdv-bench run table

test: lint
	$(ENV)/bin/python -m pytest -n auto

lint: environments
	$(ENV)/bin/ruff check .
	$(ENV)/bin/ruff format --check .
	$(ENV)/bin/mypy
	$(ENV)/bin/lint-imports

environments: $(READY)

.venv/.ready: setup.py
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PIP) -e .
	touch $@

.venv/.tools: .venv/.ready requirements/tools.txt
	.venv/bin/python $(PIP) $(TOOLS) -e '.[test,cluster]'
	touch $@

# Gazebo Jetty and Kilted's rclpy, in one process.
.conda/.ready: setup.py requirements/tools.txt requirements/kilted.txt
	$(CREATE) python=3.11 pip gz-sim-python=10.1 gz-math-python gz-msgs-python gz-transport-python sdformat-python
	.conda/bin/python $(PIP) $(TOOLS) -r requirements/kilted.txt -e '.[test,cluster,camera]'
	touch $@

# What stock Jazzy has: Python 3.12, NumPy 1.26, rclpy 7.1, and no Gazebo bindings.
.conda-jazzy/.ready: setup.py requirements/jazzy.txt
	$(CREATE) python=3.12 pip
	.conda-jazzy/bin/python $(PIP) -r requirements/jazzy.txt -e '.[test]'
	touch $@

# Gazebo Harmonic, which Jazzy's side steps in a helper process.
.conda-harmonic/.ready:
	$(CREATE) python=3.11 gz-sim8 gz-math7-python
	touch $@
