# These need LLVM, clang and CMake, and the tests also cargo. See docs/embedding.md.
.PHONY: test-examples bench-llvm

test-examples: $(VENV)/.dev need-mesa
	$(BIN)/pytest -q -n auto --dist loadfile -m "llvm or rust"

bench-llvm: $(VENV)/.dev need-mesa
	$(BIN)/python -m benchmarks.llvm $(IR)
