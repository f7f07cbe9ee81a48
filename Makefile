# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

# `make book SCALE=smoke DATASETS=fashion_sample` needs no download.
SCALE ?=
DATASETS ?= cifar10 cifar100 mnist fashion_mnist

.PHONY: install demo test quick lint notebooks readme book

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

demo: install
	mkdir -p _build
	$(BIN)/papermill notebooks/run_cifar.ipynb _build/demo.ipynb --log-output --no-progress-bar \
		-p dataset fashion_sample -p scale laptop -p fraction 0.7 -p members 5
	$(MAKE) book

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

quick: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not slow"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One way only: the .py file is the source.
notebooks: install
	$(BIN)/jupytext --quiet --to ipynb --update notebooks/*.py

readme: install
	$(BIN)/python book/readme.py

book: install
ifeq ($(SCALE),)
	$(BIN)/jupyter-book build . --quiet --warningiserror --keep-going
else
	rm -rf _build/$(SCALE) _build/staging
	$(BIN)/python book/rebuild.py $(SCALE) _build/staging/results $(DATASETS)
	BOOTLIB_RESULTS="$(CURDIR)/_build/staging/results" \
		$(BIN)/jupyter-book build . --quiet --warningiserror --keep-going --path-output _build/staging
	mv _build/staging/_build/html _build/$(SCALE)
	rm -rf _build/staging
	@echo "The $(SCALE) book is _build/$(SCALE)/index.html"
endif
