PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
MICROPYTHON := $(VENV)/micropython/bin/micropython
MOSQUITTO := $(VENV)/mosquitto/sbin/mosquitto

.PHONY: demo test lint soak bench images

demo: $(VENV)/.plain
	$(BIN)/onnorm stream --simulate --rows 24

test: lint $(MICROPYTHON)
	$(BIN)/pytest -n 2 --dist loadgroup --timeout 400

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

soak: $(VENV)/.dev $(MICROPYTHON) $(MOSQUITTO)
	$(BIN)/pytest -m soak -s

bench: $(VENV)/.dev $(MICROPYTHON)
	$(BIN)/onnorm bench

# The official Pico firmware that the emulator boots. Needs the internet.
images: $(VENV)/.dev
	$(BIN)/python -m onnorm_host.emulator.images

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements-dev.txt
	touch $@ $(VENV)/.plain

$(MICROPYTHON): | $(VENV)/.dev
	$(BIN)/python tools/install_program.py "micropython 1.29.*" $(VENV)/micropython

$(MOSQUITTO): | $(VENV)/.dev
	$(BIN)/python tools/install_program.py "mosquitto 2.*" $(VENV)/mosquitto
