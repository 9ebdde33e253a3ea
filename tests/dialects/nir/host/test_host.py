"""What the generator and its docs believe about Mesa and its build."""

import re

import pytest

import mesa_build
from mesa_build.harness import option_names
from rewrite.dialects.nir.host import names
from tests.conftest import ROOT

pytestmark = pytest.mark.mesa


def test_opcodes(build):
    header = (build.dir / "src/compiler/nir/nir_opcodes.h").read_text()
    assert names.mesa("opcodes") == set(re.findall(r"^\s*nir_op_(\w+),", header, re.MULTILINE))


def test_options_and_helpers(build, tmp_path):
    assert set(option_names(build.src)) <= names.mesa("options")
    uses = [
        *(f"(void)options->{name};" for name in names.mesa("options")),
        *(f"instruction = {name};" for name in names.mesa("instruction_helpers")),
        *(f"operand = {name};" for name in names.mesa("operand_helpers")),
    ]
    source = tmp_path / "names.c"
    source.write_text(
        '#include "nir_search_helpers.h"\n'
        "nir_search_expression_cond instruction;\nnir_search_variable_cond operand;\n"
        f"void use(const nir_shader_compiler_options *options) {{ {' '.join(sorted(uses))} }}\n"
    )
    assert build.compile(source, "-Werror").exists()


def test_the_meson_lines_in_the_docs(tmp_path):
    page = (ROOT / "docs/nir-c.md").read_text()
    blocks = dict(re.findall(r"^```(\w+)[^\n]*\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    (tmp_path / "acme.rw").write_text(blocks["rw"])
    (tmp_path / "meson.build").write_text(f"project('acme')\n{blocks['meson']}")
    mesa_build.run(["meson", "setup", "build"], cwd=tmp_path)
    mesa_build.run(["ninja", "-C", "build", "acme_opt.c"], cwd=tmp_path)
    assert "bool acme_opt_late(" in (tmp_path / "build/acme_opt.c").read_text()
