.PHONY: bench-commands

bench-commands: $(VENV)/.ready need-mesa
	$(BIN)/python -m benchmarks.commands $(FLAGS)
