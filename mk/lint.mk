.PHONY: bench-lint

bench-lint: $(VENV)/.ready need-mesa
	$(BIN)/python -m benchmarks.lint
