.PHONY: bench-error bench-error-mesa

bench-error: $(VENV)/.dev
	$(BIN)/python -m benchmarks.error
	$(BIN)/python -m benchmarks.error_scan

bench-error-mesa: $(VENV)/.dev need-mesa
	$(BIN)/python -m benchmarks.error_mesa
