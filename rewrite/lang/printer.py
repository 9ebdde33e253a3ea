"""`syntax` to text. Each statement but a loop is one line."""

from __future__ import annotations

from rewrite.lang import syntax as s

_PRECEDENCE = {"or": 1, "and": 2, "not": 3, "-": 5, "|": 6}
_COMPARISON = 4


def expr_text(expr: s.Expr, context: int = 0) -> str:
    if isinstance(expr, s.Name):
        return "#" * expr.const + expr.text + _bits(expr.bits)
    if isinstance(expr, s.Number):
        return expr.text + _bits(expr.bits)
    if isinstance(expr, s.Apply):
        args = ", ".join([expr_text(arg) for arg in expr.args])
        return f"{expr.name}{_bits(expr.bits)}{attributes_text(expr.attributes)}({args})"
    if isinstance(expr, s.Member):
        return f"{expr_text(expr.value, 6)}.{expr.name}"
    if isinstance(expr, s.Named):
        return f"{expr_text(expr.value, 5)} as {expr.name}"
    level = _PRECEDENCE.get(expr.symbol, _COMPARISON)
    if expr.symbol == "|":
        text = f"|{expr_text(expr.args[0], 5)}|"
    elif expr.symbol == "-":
        inner = expr_text(expr.args[0], level)
        text = ("- " if inner[0].isdigit() else "-") + inner
    elif expr.symbol == "not":
        text = "not " + expr_text(expr.args[0], level)
    else:
        text = f" {expr.symbol} ".join(expr_text(arg, level + 1) for arg in expr.args)
    return f"({text})" if level < context else text


def statement_text(statement: s.Statement) -> str:
    match statement:
        case s.RuleDecl(name, pattern, replacement, guard, approximate):
            arrow = "~>" if approximate else "=>"
            text = f"{expr_text(pattern)} {arrow} {expr_text(replacement)}"
            return (
                (f"{name}: " if name else "") + text + (f" if {expr_text(guard)}" if guard else "")
            )
        case s.Definition(kind, name, params, result, attributes, body):
            listed = ", ".join("#" * p.const + p.name + _type(p.type) for p in params)
            head = f"{kind} {name}({listed}){_type(result)} {attributes_text(attributes)}".rstrip()
            return f"{head} = {expr_text(body)}" if body else head
        case s.Alias(name, target):
            return f"alias {name} = {target}"
        case s.OptionDecl(name, condition):
            return f'option {name} = "{condition}"' if condition else f"option {name}"
        case s.Import(path):
            return f'import "{path}"'
        case s.Setting(kind, values):
            return f"{kind} {', '.join(values)}"
        case s.Loop(names, rows, statements):
            values_text = ", ".join(map(row_text, rows))
            lines = [f"    {line}" for b in statements for line in statement_text(b).split("\n")]
            return "\n".join([f"for {', '.join(names)} in {values_text} {{", *lines, "}"])


def row_text(row: tuple[s.Expr, ...]) -> str:
    text = ", ".join(expr_text(item) for item in row)
    return f"({text})" if len(row) > 1 else text


def attributes_text(attributes: tuple[s.Attribute, ...]) -> str:
    if not attributes:
        return ""
    return "[" + ", ".join(f"{a.name}={a.value}" if a.value else a.name for a in attributes) + "]"


def _bits(bits: int | str) -> str:
    return f"@{bits}" if bits else ""


def _type(text: str) -> str:
    return f": {text}" if text else ""
