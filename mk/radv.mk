# Builds RADV on first use. docs/dumps.md lists what that needs.
.PHONY: bench-radv
bench-radv: $(VENV)/.dev need-mesa
	$(BIN)/python -m benchmarks.radv $(CORPUS) $(ARGS)
