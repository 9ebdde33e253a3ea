# Builds RADV on first use. docs/dumps.md lists what that needs.
.PHONY: bench-radv
bench-radv: $(VENV)/.dev need-mesa
	$(BIN)/python -m benchmarks.radv $(CORPUS) $(ARGS)

# The tests that need the driver skip until it is built.
.PHONY: radv
radv: $(VENV)/.dev need-mesa
	$(BIN)/python -c "from rewrite.radv import build; build.from_environment()"
