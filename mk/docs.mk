.PHONY: docs
docs: $(VENV)/.ready
	$(BIN)/python -m docs.opcode_reference > docs/opcodes.md.new
	mv docs/opcodes.md.new docs/opcodes.md
