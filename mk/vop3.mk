.PHONY: bench-vop3

bench-vop3: $(VENV)/.ready
	$(BIN)/python -m benchmarks.vop3 $(CORPUS) $(ARGS)
