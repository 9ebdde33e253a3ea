.PHONY: bench-error bench-error-mesa

bench-error: $(VENV)/.dev
	$(BIN)/python -m benchmarks.error
	$(BIN)/python -m benchmarks.error_scan
