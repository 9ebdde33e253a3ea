"""Finds SPIR-V files, and tells which of them cannot be compiled before a driver is built."""

from __future__ import annotations

import os
from array import array
from collections.abc import Sequence
from pathlib import Path

from rewrite.errors import error

_MAGIC = 0x07230203
_HEADER_WORDS = 5
_ENTRY_POINT = 15
_LIMIT = 64 << 20
_COMPILED = {0, 4, 5}  # the execution models Vertex, Fragment and GLCompute
_OTHER_STAGES = {
    **dict.fromkeys((1, 2), "a tessellation shader"),
    3: "a geometry shader",
    6: "an OpenCL kernel",
    **dict.fromkeys((5267, 5364), "a task shader"),
    **dict.fromkeys((5268, 5365), "a mesh shader"),
    **dict.fromkeys(range(5313, 5319), "a ray-tracing shader"),
}


def find(paths: Sequence[Path], leave_out: Path) -> dict[str, Path]:
    """The files, by the name of their dumps: `a/b.spv` in a folder that was given is `a_b`.

    A search does not go down into `leave_out`, where an earlier run put its copies.
    """
    named: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise error(f"{path} does not exist")
        found = [path]
        if path.is_dir():
            found = sorted(each for each in path.rglob("*.spv") if not each.is_dir())
            found = [
                each for each in found if each.parent.resolve() != leave_out.resolve()
            ] or found
        if not found:
            raise error(f"there is no .spv file in {path}")
        top = os.path.commonpath([each.parent for each in found])
        for each in found:
            name = "_".join(each.relative_to(top).parts).removesuffix(".spv")
            if (other := named.setdefault(name, each)).resolve() != each.resolve():
                raise error(f"{other} and {each} would both be dumped as {name}", hint="rename one")
    return named


def problem(path: Path) -> str:
    """Why the file cannot be compiled, or nothing if it may be."""
    try:
        if path.exists() and not path.is_file():
            return "is not a regular file"
        with path.open("rb") as stream:
            data = stream.read(_LIMIT + 1)
    except OSError as failure:
        return f"cannot be read: {failure.strerror}"
    if len(data) > _LIMIT:
        return f"is larger than the limit of {_LIMIT >> 20} MiB"
    words = array("I", data[: len(data) // 4 * 4])
    if not words or words[0] != _MAGIC:
        is_swapped = data[:4][::-1] == array("I", [_MAGIC]).tobytes()
        if is_swapped:
            return "is SPIR-V in the other byte order"
        return "is not SPIR-V; compile GLSL with `glslangValidator -V` first"
    models: list[int] = []
    at = _HEADER_WORDS
    while at < len(words) and (length := words[at] >> 16):
        if words[at] & 0xFFFF == _ENTRY_POINT:
            models += words[at + 1 : at + 2]
        at += length
    if at != len(words) or len(data) % 4:
        return "is SPIR-V that is cut short or damaged"
    if not models:
        return "has no entry point"
    if not _COMPILED.intersection(models):
        stage = _OTHER_STAGES.get(models[0], "of an unknown stage")
        return f"is {stage}; only vertex, fragment and compute shaders are compiled"
    return ""
