.PHONY: bench-jit

bench-jit: $(VENV)/.dev
	$(BIN)/python -m benchmarks.jit
