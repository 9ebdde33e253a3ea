"""Checks an option's condition, which goes into the generated C as it is."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from lark import Lark, Token, UnexpectedInput
from lark import Tree as Node

from rewrite.dialects.nir.host.tree import Tree
from rewrite.errors import did_you_mean, error
from rewrite.lang.guards import Option

# C's expressions, less those with side effects. Precedence is left to the compiler. A cast before
# `(` or a sign needs no rule, since it has the shape of a call or a sum.
_GRAMMAR = r"""
start: value ("," value)*
value: operand (_binary operand | "?" start ":" operand)*
operand: (_unary | _CAST)* (_NUMBER | _CHARACTER | reference)
reference: (NAME | "(" start ")") (member | "[" start "]" | "(" start? ")")*
!member: ("->" | ".") NAME
_unary: "!" | "~" | "+" | "-" | "*" | "&"
_binary: "||" | "&&" | "|" | "^" | "&" | "==" | "!=" | "<" | ">" | "<=" | ">=" | "<<" | ">>"
       | "+" | "-" | "*" | "/" | "%"

NAME: /[A-Za-z_][A-Za-z0-9_]*/
_CAST: /\( *[A-Za-z_]\w* *\)(?= *(\w|~|![^=]))|\( *[A-Za-z_]\w*(( +\w+)+[ *]*| *\*[ *]*)\)/
_NUMBER: (_FLOAT /[fl]?/i | _INTEGER /(u(ll?)?|ll?u?)?/i) /(?![\w.])/
_FLOAT: /([0-9]+\.[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|[0-9]+e[+-]?[0-9]+|0x[0-9a-f.]+p[+-]?[0-9]+/i
_INTEGER: /0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*/i
_CHARACTER: /'[A-Za-z0-9]'|"[A-Za-z0-9_ .,:+-]*"/
%ignore " "
%ignore /\/\*[A-Za-z0-9_ ]*\*\//
"""
# Each would pass as two operators.
_FORBIDDEN = ("++", "--")
_OWN_NAMES = ("shader", "info", "options", "true", "false", "NULL", "sizeof")


def c_condition(option: Option, parameters: Collection[str], tree: Tree) -> str:
    """A C operand that tests the option. Raises `InputError` if it reads an unknown name."""
    for name, member in _names_read(option) if option.condition else [("options", option.name)]:
        if name == "options" and member not in tree.options:
            hint = did_you_mean(member, tree.options) or (
                f'give it a condition: `option {option.name} = "options->has_fsub"`'
            )
            raise error(f"nir_shader_compiler_options has no `{member}`", hint=hint)
        if name not in (*_OWN_NAMES, *parameters) and not tree.declares(name):
            known = ", ".join(f"`{each}`" for each in (*_OWN_NAMES[:3], *parameters))
            hint = f"a condition can read {known}, and what the included headers declare"
            raise error(f"the option `{option.name}` reads the unknown name `{name}`", hint=hint)
        if member and name != "options" and not tree.knows_word(member):
            raise error(f"the option `{option.name}` reads the unknown member `{member}`")
    return f"({option.condition})" if option.condition else f"options->{option.name}"


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


@cache
def _names_read(option: Option) -> list[tuple[str, str]]:
    """Each variable or function in the condition, with the member after its `->`, if any.

    Raises `InputError` if the condition is not a C expression, or has a side effect.
    """
    text = option.condition
    message = f"the condition of the option `{option.name}` is not a plain C expression: `{text}`"
    if effect := next((operator for operator in _FORBIDDEN if operator in text), ""):
        raise error(message, hint=f"`{effect}` would change a value")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as problem:
        found = getattr(problem, "token", None)
        rest = "" if found == "" else text[problem.pos_in_stream :]
        hint = f"it goes wrong at `{rest}`" if rest else "it ends too early"
        raise error(message, hint=hint) from None
    read = []
    for reference in tree.find_data("reference"):
        match reference.children:
            case [Token() as name, Node(children=["->", member]), *_]:
                read.append((str(name), str(member)))
            case [Token() as name, *_]:
                read.append((str(name), ""))
    return read
