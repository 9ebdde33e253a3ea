.PHONY: bench-nir bench-nir-radv
bench-nir: $(VENV)/.dev need-mesa
	$(BIN)/python -m benchmarks.nir

# Builds RADV on first use. docs/dumps.md lists what that needs.
bench-nir-radv: $(VENV)/.dev need-mesa
	$(BIN)/python -m benchmarks.nir_radv

.PHONY: bench-meanings
bench-meanings: $(VENV)/.ready need-mesa
	$(BIN)/python -m benchmarks.meanings
