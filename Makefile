VENV := .venv/bin
BIOME := node_modules/.bin/biome
SHELL_FILES := bin/seance-monitor bin/make-venv bin/user-install .ci/run live/run live/isolate seance/setup/hooks/launcher.sh $(wildcard wrappers/*)

.PHONY: demo demo-web test test-quick golden lint bench soak live install uninstall venv dev

demo:
	@bin/seance-monitor demo

demo-web: venv
	@$(VENV)/python -m seance.demo.web

# There are more workers than cores because many tests wait for a real timeout.
test: dev
	$(VENV)/pytest -q -n 4

# The tests that start no process. The others are counted as skipped.
test-quick: dev
	$(VENV)/python -m pytest -q -n 2 -rfE -p tests.support.quick

golden: dev
	UPDATE_GOLDEN=1 $(VENV)/pytest -q tests/golden

lint: dev $(BIOME)
	$(VENV)/ruff check .
	$(VENV)/ruff format --check .
	$(VENV)/mypy --strict
	$(VENV)/lint-imports
	$(VENV)/shellcheck -x $(SHELL_FILES)
	$(BIOME) ci --error-on-warnings

$(BIOME): package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts
	@touch $@

# `make bench LOGS=~` measures the scan on a real home folder instead of generated logs.
bench: dev
	$(VENV)/python -m benchmarks $(if $(LOGS),--home $(LOGS))

soak: dev
	$(VENV)/python -m benchmarks.soak

# The real Claude Code and Codex against a scripted model: see live/README.md.
live:
	@live/run

# `make install FLAGS=--hooks` passes options to `seance-monitor install`.
install:
	@bin/user-install $(FLAGS)

uninstall:
	@bin/user-install --undo

venv:
	@bin/make-venv

dev:
	@bin/make-venv dev
