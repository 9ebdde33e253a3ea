"""Puts a host's file together from its `file.mako` and the headers in its `runtime` folder."""

from __future__ import annotations

from pathlib import Path

from mako.template import Template


def render_file(folder: Path, /, **names: object) -> str:
    """The template can call `header(NAME)` for the text of `runtime/NAME.h`."""

    def header(name: str) -> str:
        return (folder / "runtime" / f"{name}.h").read_text("ascii")

    template = Template(filename=str(folder / "file.mako"), strict_undefined=True)
    text: str = template.render(header=header, **names)
    return text
