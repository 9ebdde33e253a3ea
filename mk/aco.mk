# Builds RADV on first use. docs/dumps.md lists what that needs.
.PHONY: bench-aco
bench-aco: $(VENV)/.dev need-mesa
	$(BIN)/python -m benchmarks.aco $(CORPUS) $(ARGS)
