"""Picks shaders from folders that are laid out as `rewrite dump` writes them."""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path

from rewrite.radv.run import GPUS

ALL = "all"


def add_options(parser: argparse.ArgumentParser) -> None:
    default = [Path(os.environ["CORPUS"])] if os.environ.get("CORPUS") else []
    parser.add_argument("corpus", nargs="*", type=Path, default=default, help="default: $CORPUS")
    parser.add_argument("--engine", action="append", help="a prefix of file names; default: all")
    parser.add_argument("--gfx", action="append", choices=GPUS, help="default: all")
    parser.add_argument("--no-check", action="store_true", help="do not prove the rules first")


def engine_of(path: Path) -> str:
    return re.split(r"[-_.]", path.name)[0]


def files(arguments: argparse.Namespace, pattern: str) -> list[Path]:
    found = (path for folder in arguments.corpus for path in sorted(folder.glob(pattern)))
    return [path for path in found if not arguments.engine or engine_of(path) in arguments.engine]


def by_engine(paths: list[Path]) -> dict[str, list[Path]]:
    """Each engine's files, and then all of them."""
    names = sorted({engine_of(path) for path in paths})
    return {name: [p for p in paths if engine_of(p) == name] for name in names} | {ALL: paths}
