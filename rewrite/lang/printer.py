"""`syntax` to text. Each statement but a loop is one line."""

from __future__ import annotations

from rewrite.lang import syntax as s

_INFIX = ("or", "and", "not", "< <= == != >= >", "|", "^", "&", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, row in enumerate(_INFIX, 1) for symbol in row.split()}
_PREFIX, _POSTFIX = len(_INFIX) + 1, len(_INFIX) + 2


def expr_text(expr: s.Expr, context: int = 0) -> str:
    if isinstance(expr, s.Name):
        return "#" * expr.const + expr.text + _bits(expr.bits)
    if isinstance(expr, s.Number):
        return expr.text + _bits(expr.bits)
    if isinstance(expr, s.Apply):
        args = ", ".join([expr_text(arg) for arg in expr.args])
        return f"{expr.name}{_bits(expr.bits)}{attributes_text(expr.attributes)}({args})"
    if isinstance(expr, s.Member):
        return f"{expr_text(expr.value, _POSTFIX)}.{expr.name}"
    if isinstance(expr, s.Named):
        return f"{expr_text(expr.value, _PREFIX)} as {expr.name}"
    symbol, (first, *others) = expr.symbol, expr.args
    if symbol == ",":
        return f"({', '.join(map(expr_text, expr.args))})"
    if symbol == "|" and not others:
        return f"|{expr_text(first, _PREFIX)}|"
    level = _PRECEDENCE[symbol] if others or symbol == "not" else _PREFIX
    if others:
        chains = level > _PRECEDENCE["<"]  # `a - b - c` needs no parentheses
        parts = [expr_text(first, level + (not chains)), *(expr_text(o, level + 1) for o in others)]
        text = f" {symbol} ".join(parts)
    else:
        inner = expr_text(first, level)
        inner = f"({inner})" if symbol == "-" and inner[0] == "~" else inner
        text = symbol + " " * (symbol == "not" or (symbol == "-" and inner[0].isdigit())) + inner
    return f"({text})" if level < context else text


def statement_text(statement: s.Statement) -> str:
    match statement:
        case s.RuleDecl(name, pattern, replacement, guard, approximate):
            arrow = "~>" if approximate else "=>"
            text = f"{expr_text(pattern)} {arrow} {expr_text(replacement)}"
            text += f" {accuracy_text(statement.accuracy)}" if statement.accuracy else ""
            return (
                (f"{name}: " if name else "") + text + (f" if {expr_text(guard)}" if guard else "")
            )
        case s.LimitDecl(pattern, formula, accuracy):
            text = f"limit {expr_text(pattern)}" + (f" = {expr_text(formula)}" if formula else "")
            return f"{text} {accuracy_text(accuracy)}" if accuracy else text
        case s.Definition(kind, name, params, result, attributes, body):
            result = f"({_params(statement.results)})" if statement.results else result
            head = f"{kind} {name}({_params(params)}){_type(result)} {attributes_text(attributes)}"
            text = f"{head.rstrip()} = {expr_text(body)}" if body else head.rstrip()
            return " ".join([text, *map(clause_text, statement.clauses)])
        case s.LayerDecl(name, sizes, attributes):
            text = f"layer {name} sizes {', '.join(sizes)}"
            return f"{text} {attributes_text(attributes)}".rstrip()
        case s.Choice(kind, name, values):
            return f"{kind} {name} = {', '.join(values)}" if values else f"{kind} {name}"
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


def accuracy_text(accuracy: s.Accuracy) -> str:
    bounds = (f"{expr_text(each.size, _PRECEDENCE['+'])} {each.unit}" for each in accuracy.bounds)
    domain = f" where {expr_text(accuracy.domain)}" if accuracy.domain else ""
    return f"within {' or '.join(bounds)}{domain}"


def clause_text(clause: s.Clause) -> str:
    head = {"flag": f"flag {clause.name}", "where": "where"}.get(clause.kind, f"{clause.kind} if")
    if not clause.condition:
        return head
    return f"{head} {'promises ' * bool(clause.name)}{expr_text(clause.condition)}"


def _params(params: tuple[s.Param, ...]) -> str:
    return ", ".join("#" * param.const + param.name + _type(param.type) for param in params)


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
