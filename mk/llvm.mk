# These need LLVM, clang and CMake, and the tests also cargo.
.PHONY: test-examples

test-examples: $(VENV)/.dev need-mesa
	$(BIN)/pytest -q -n auto --dist loadfile -m "llvm or rust"
