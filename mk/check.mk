.PHONY: bench-check

bench-check: $(VENV)/.ready need-mesa
	$(BIN)/python -m benchmarks.check $(FLAGS)
