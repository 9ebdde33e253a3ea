"""`rewrite dump`. What it refuses is tested always, and the rest where RADV is built."""

import os
import subprocess
from pathlib import Path

import pytest

from rewrite import Optimiser, load_text
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.radv import build, spirv
from tests.radv.modules import COMPUTE, FRAGMENT, GEOMETRY, VERTEX, module


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, data=None):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(module() if data is None else data)
        return Path(name)

    return write


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is not SPIR-V"),
        (b"#version 450\nvoid main() {}\n", "is not SPIR-V; compile GLSL"),
        (module()[:4][::-1] * 8, "in the other byte order"),
        (module()[:12], "cut short"),
        (module()[:36], "cut short"),
        (module() + b"\0", "cut short"),
        (module() + bytes(4), "damaged"),
        (module(None), "has no entry point"),
        (module(GEOMETRY), "is a geometry shader; only vertex, fragment and compute"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_compile_is_refused_before_any_build(cli, put, data, message):
    result = cli("dump", put("a.spv", data), "-o", "out", "--mesa-src", "nowhere")
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert "error: a.spv " in result.stderr and message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("b.spv -o out", "b.spv does not exist"),
        ("empty -o out", "there is no .spv file in empty"),
        ("a.spv in/a.spv -o out", "would both be dumped as a"),
        ("pipe -o out", "is not a regular file"),
        ("a.spv -o a.spv", "a.spv is not a folder"),
        ("a.spv -o out --gfx 5", "`5` is not a generation that is modelled"),
        ("a.spv -o out --gfx navi", "`navi` is not an AMD generation"),
        ("a.spv -o out", "give --mesa-src, or set MESA_SRC"),
        ("a.spv -o out --mesa-src empty", "is not a checkout of Mesa"),
    ],
)
def test_bad_usage(cli, put, monkeypatch, arguments, message):
    monkeypatch.delenv("MESA_SRC", raising=False)
    put("a.spv"), put("in/a.spv"), Path("empty").mkdir(), os.mkfifo("pipe")
    result = cli("dump", *arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_everything_that_the_build_lacks_is_named_at_once(cli, put, monkeypatch, tmp_path):
    put("mesa/src/amd/vulkan/meson.build", b"")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("RADV_DEPS", raising=False)
    result = cli("dump", put("a.spv"), "-o", "out", "--mesa-src", "mesa")
    assert result.exit_code == 2
    for name in ("pkg-config", "libdrm", "glslangValidator 12.2 or later", "RADV_DEPS"):
        assert name in result.stderr


def test_names_come_from_folders_and_earlier_copies_are_left_out(put):
    for name in ("in/sky/frag.spv", "in/sea/frag.spv", "in/out/spv/old.spv", "in/notes.txt"):
        put(name)
    copies = Path("in/out/spv")
    assert list(spirv.find([Path("in"), Path("in")], copies)) == ["sea_frag", "sky_frag"]
    assert list(spirv.find([Path("in/out")], copies)) == ["old"]


@pytest.mark.mesa
def test_a_shader_that_fails_is_named_and_the_rest_are_dumped(cli, put, radv):
    stages = {"comp": COMPUTE, "frag": FRAGMENT, "vert": VERTEX}
    for name, model in (stages | {"geom": GEOMETRY}).items():
        put(f"in/{name}.spv", module(model))
    put("in/bad.spv", module(body=[(128, 2, 5, 6, 7)]))  # OpIAdd of values that do not exist
    result = cli("dump", "in", "-o", "out", "--mesa-src", radv.source, "-j1")
    assert (result.exit_code, result.stdout) == (1, "dumped 3 of 5 shaders into out\n")
    assert "error: in/bad.spv did not compile for navi21:" in result.stderr
    assert "SPIR-V parsing FAILED" in result.stderr
    assert "error: in/geom.spv is a geometry shader" in result.stderr
    places = (
        "spv/{}.spv nir/{}.nir nir-late/{}.nir aco/{}.gfx10_3.before.aco aco/{}.gfx10_3.after.aco"
    )
    expected = {Path("out", place.format(name)) for name in stages for place in places.split()}
    assert set(Path("out").glob("*/*")) == expected
    assert cli("dump", "out", "-o", "out", "--mesa-src", radv.source).exit_code == 0
    assert set(Path("out").glob("*/*")) == expected


@pytest.mark.mesa
def test_targets_of_each_type_and_input_attachments(cli, put, radv):
    source = """#version 450
        layout(input_attachment_index = 0, binding = 0) uniform subpassInput below;
        layout(location = 0) out vec4 colour;
        layout(location = 2) out uvec2 ids[2];
        void main() { colour = subpassLoad(below) * 3.0; ids[0] = ids[1] = uvec2(colour.xy); }
    """
    command = ["glslangValidator", "-V", put("a.frag", source.encode()), "-o", "a.spv"]
    subprocess.run(command, env=build.environment(), check=True, capture_output=True)
    flags = [f"--gfx={gfx / 10}" for gfx in GENERATIONS]
    assert cli("dump", "a.spv", "-o", "out", "--mesa-src", radv.source, *flags).exit_code == 0
    rules = load_text("layer nir, vop3\nfmul(a, 3.0) => fmul(a, 5.0)")
    for gfx in GENERATIONS:
        dump = Path(
            f"out/aco/a.gfx{gfx / 10:g}".replace(".", "_").replace("a_", "a.") + ".before.aco"
        )
        assert all(f"mrt{n}" in dump.read_text() for n in range(3))
        assert Optimiser(rules, gfx=gfx / 10, check=False).apply(dump).fired.total() == 4
    assert Optimiser(rules, check=False).apply(Path("out/nir-late/a.nir")).fired.total() == 4


@pytest.mark.mesa
def test_the_corpus_is_reproduced(cli, radv, corpus, tmp_path):
    sample = sorted((corpus / "spv").glob("*.spv"))[::25]
    assert cli("dump", *sample, "-o", tmp_path, "--mesa-src", radv.source).exit_code == 0
    names = [path.relative_to(tmp_path) for path in tmp_path.glob("*/*")]
    known = [name for name in names if (corpus / name).exists()]
    assert len(known) >= 4 * len(sample) > 0
    assert [n for n in known if (corpus / n).read_bytes() != (tmp_path / n).read_bytes()] == []
