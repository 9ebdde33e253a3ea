.PHONY: bench-discover

bench-discover: $(VENV)/.ready need-mesa
	$(BIN)/python -m benchmarks.discover $(ARGS)
