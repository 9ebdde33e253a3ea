.PHONY: bench-apply bench-rules

bench-apply: $(VENV)/.ready
	$(BIN)/python -m benchmarks.apply

bench-rules: $(VENV)/.ready need-mesa
	$(BIN)/python -m benchmarks.rules $(ARGS)
