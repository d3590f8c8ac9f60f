BIN := .venv/bin
READY := .venv/.installed

.PHONY: run test lint bench crash faults fuzz docs

run: $(READY)
	@$(BIN)/turnlog serve $(ARGS)

test: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m bench $(ARGS)

crash: $(READY)
	$(BIN)/python -m tests.crash $(ARGS)

faults: $(READY)
	$(BIN)/python -m tests.faults $(ARGS)

fuzz: $(READY)
	$(BIN)/pip install -q atheris
	for reader in transcript pi_session claude_code codex archive events exports forged_backup; do \
		$(BIN)/python -m tests.fuzz $$reader $(ARGS) || exit; \
	done

docs: $(READY)
	$(BIN)/python docs/generate.py

$(READY): pyproject.toml constraints.txt
	python3 -m venv .venv
	@echo "Installing turnlog into .venv. This takes about a minute, once."
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@
