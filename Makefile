# Each target makes .venv first if it is missing or out of date.
PYTHON ?= python3
CORES ?= all
RUN = .venv/bin/python -m
INSTALLED = .venv/.installed
LOADERS = .loaders/.installed
JS_TOOLS = node_modules/.installed
PACKAGES = 'import sysconfig; print(sysconfig.get_path("purelib"))'
QUIETLY = bash scripts/quietly.sh
# cog fills the generated parts of the pages, with the scripts in scripts/pages/.
COG = $(RUN) cogapp -P -I scripts/pages --verbosity=1
PAGES = README.md $(wildcard docs/*.md docs/*/*.md)

.PHONY: results test test-slow lint pages docs test-slurm test-conda test-floors install constraints

results: $(INSTALLED)
	@$(QUIETLY) logs/snakemake.log $(RUN) snakemake results/tables.csv --cores $(CORES)

# Each worker gets one thread: two pools that spin on the same cores slow each other badly.
test: lint docs
	OMP_NUM_THREADS=1 $(RUN) pytest -n 2 --dist loadfile --no-loadscope-reorder

test-slow: $(INSTALLED) $(LOADERS)
	OMP_NUM_THREADS=1 $(RUN) pytest -n 2 -m slow

lint: $(INSTALLED) $(JS_TOOLS)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) snakefmt --check Snakefile rules
	$(RUN) snakemake --lint
	$(RUN) mypy
	.venv/bin/lint-imports
	npm run --silent lint
	@$(COG) --check --diff $(PAGES) || { echo "Run make pages."; exit 1; }

pages: $(INSTALLED)
	@$(COG) -r $(PAGES)

# Any warning, such as a broken link, fails the build.
docs: $(INSTALLED)
	$(RUN) sphinx --fail-on-warning --fresh-env --quiet --doctree-dir site/.doctrees docs site
	@echo "Open site/index.html"

# Needs root on Debian: it installs Slurm and runs a one-node cluster on loopback.
test-slurm: $(INSTALLED)
	bash tests/cluster/slurm.sh

# Needs conda on PATH: it builds envs/cpu.yaml and runs the workflow in it.
test-conda: $(INSTALLED)
	$(RUN) pytest tests/cluster/check_conda.py

# Installs the oldest versions that pyproject.toml allows in .floors, and tests those.
test-floors:
	PYTHON=$(PYTHON) bash tests/floors.sh .floors

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11, 4) and "crow needs Python 3.11.4 or later: make PYTHON=python3.12")'
	@echo "Installing into .venv, which takes a few minutes..."
	@$(PYTHON) -m venv .venv
	@$(QUIETLY) logs/install.log sh -c \
	  '$(RUN) pip install --constraint constraints.txt --editable ".[dev]" >&2'
	@touch $@

# The tools that exports are for. They see .venv's packages, but change none of them.
$(LOADERS): tests/loaders/requirements.txt $(INSTALLED)
	@$(RUN) venv .loaders
	@.venv/bin/python -c $(PACKAGES) > "$$(.loaders/bin/python -c $(PACKAGES))/crow.pth"
	@$(QUIETLY) logs/loaders.log sh -c '.loaders/bin/python -m pip install -r $< >&2'
	@touch $@

$(JS_TOOLS): package.json
	@command -v npm >/dev/null || { echo "make lint needs Node.js 18 or later, with npm"; exit 1; }
	npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@

# Pin the versions that are installed now.
constraints:
	$(RUN) pip list --format freeze --exclude-editable --exclude pip > constraints.txt
