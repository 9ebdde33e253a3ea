"""Runs the simplifier with an edited copy of its source."""

import ast
import importlib
import inspect
from contextlib import contextmanager
from pathlib import Path
from types import CodeType

from rewrite import solve

_FOLDER = Path(solve.__file__).parent
MODULES = [
    importlib.import_module(f"{solve.__name__}.{path.stem}")
    for path in (*sorted(_FOLDER.glob("simplify*.py")), _FOLDER / "polynomial.py")
]


def tree_of(module):
    return ast.parse(inspect.getsource(module))


def place(module, node):
    return f"{Path(module.__file__).name}:{node.lineno}"


@contextmanager
def edited(module, tree, **names):
    """The module's functions have the code that `tree` gives them, and can see `names`."""
    new = dict(_codes(compile(ast.fix_missing_locations(tree), module.__file__, "exec")))
    classes = [each for each in vars(module).values() if inspect.isclass(each)]
    old = {
        function: function.__code__
        for scope in (module, *classes)
        for function in vars(scope).values()
        if inspect.isfunction(function) and function.__module__ == module.__name__
    }
    vars(module).update(names)
    try:
        for function, code in old.items():
            function.__code__ = new[code.co_qualname]
        yield
    finally:
        for function, code in old.items():
            function.__code__ = code
        for name in names:
            delattr(module, name)


def _codes(code):
    yield code.co_qualname, code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
