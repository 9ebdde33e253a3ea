"""`--rules` and `--layer`, for the commands that look names up and take no rule files otherwise."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from rewrite import sources
from rewrite.core.table import builtins
from rewrite.errors import did_you_mean, error
from rewrite.lang.layers import Layer
from rewrite.lang.rules import Scope


def layer_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets `scope`, and `layer`: the one named, the file's own, or else None."""

    @click.option(
        "--rules",
        "file",
        type=click.Path(dir_okay=False),
        metavar="FILE",
        help="Use the layer and the opcodes that this .rw file declares or imports.",
    )
    @click.option("--layer", "wanted", metavar="NAME", help="[default: the layer of FILE]")
    @wraps(command)
    def with_layer(file: str | None, wanted: str | None, **arguments: Any) -> None:
        scope = builtins() if file is None else _scope(file)
        command(scope=scope, layer=_layer(scope, wanted), **arguments)

    return with_layer


def _scope(file: str) -> Scope:
    path, *others = sources.rule_files([file])
    if others or not sources.is_rule_file(path):
        raise error(f"{file} is not a .rw file")
    return sources.load([path]).scopes[str(path)]


def _layer(scope: Scope, name: str | None) -> Layer | None:
    if name is not None:
        if name not in scope.layers:
            hint = did_you_mean(name, scope.layers) or "name the file that has it with `--rules`"
            raise error(f"there is no layer `{name}`", hint=hint)
        return scope.layers[name]
    own = [layer for layer in scope.layers.values() if not layer.is_builtin]
    if len(own) > 1:
        hint = "pick one: " + " or ".join(f"`--layer {layer.name}`" for layer in own)
        raise error(f"the file has {len(own)} layers", hint=hint)
    return next(iter(own), None)
