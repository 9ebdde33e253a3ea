"""Prints the functions of `match.code`. A language's subclass fills in its syntax."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from rewrite.core.primitives import DIRECTED
from rewrite.emit.text import comment
from rewrite.match import code
from rewrite.match.code import Binary, Expression, Number

# A format string over the printed arguments, which are also `{args}`; or a function of them.
Spelling = str | Callable[..., str]

# The sizes that a runtime's `rw_NAME` takes after its operands: `m` is that of the first operand,
# and `n` that of the result. One that rounds takes the direction last.
_SIZES = {
    "": "iand ior ixor udiv umod ieq ult bcsel bit_count ufind_msb find_lsb",
    "m": "ilt concat ieee_lt ieee_le ieee_eq ieee_is_nan ieee_is_negative",
    "n": """iadd isub imul umul_high imul_high idiv irem inot ishl ishr ushr u2u bitfield_reverse
        to_bits flush ieee_add ieee_mul ieee_div ieee_fma ieee_sqrt ieee_from_uint ieee_round
        ieee_neg ieee_abs ieee_min ieee_max ieee_exp2 ieee_log2 ieee_sin ieee_cos ieee_sin_turns
        ieee_cos_turns ieee_pow ieee_asin ieee_acos ieee_atan ieee_atan2 ieee_tan ieee_sinh
        ieee_cosh ieee_tanh ieee_exp ieee_log""",
    "mn": "i2i ieee_convert ieee_from_int ieee_to_int ieee_to_uint",
}
_SIZES_OF = {name: sizes for sizes, names in _SIZES.items() for name in names.split()}
_OPERATORS = (Binary, code.OneOf, code.And, code.Or, code.Select)


class Printer(ABC):
    """The defaults suit languages with braces."""

    indent = "    "
    comment_start, terminator, block_end = "//", ";", "}"
    true, false, and_, or_, not_ = "true", "false", " && ", " || ", "!"
    host = "host"  # its variable
    # How to print a host call. Any other is a method of the host.
    spellings: ClassVar[Mapping[str, Spelling]] = {}

    def function(self, function: code.Function) -> str:
        body = list(self.block(function.body))
        lines = [f"{self.comment_start} {comment(line)}" for line in function.comments]
        return "\n".join([*lines, *self.definition(function, body)])

    @abstractmethod
    def definition(self, function: code.Function, body: list[str]) -> Iterator[str]: ...

    # Statements

    def block(self, block: code.Block) -> Iterator[str]:
        for statement in block:
            match statement:
                case code.Let():
                    yield self.let(statement) + self.terminator
                case code.Assign(name, value):
                    yield f"{name} = {self.expression(value)}{self.terminator}"
                case code.If(condition, body):
                    yield from self.nested(self.if_(self.expression(condition)), self.block(body))
                case code.For(name, count, body):
                    yield from self.nested(self.for_(name, count), self.block(body))
                case code.Switch():
                    yield from self.switch(statement)
                case code.Do(call, text):
                    remark = f"  {self.comment_start} {comment(text)}" if text else ""
                    yield f"{self.expression(call)}{self.terminator}{remark}"
                case code.Return(value):
                    yield f"return {self.expression(value)}{self.terminator}"

    def nested(self, header: str, lines: Iterator[str] | Sequence[str]) -> Iterator[str]:
        yield header
        yield from [self.indent + line for line in lines]
        if self.block_end:
            yield self.block_end

    @abstractmethod
    def let(self, let: code.Let) -> str: ...

    @abstractmethod
    def if_(self, condition: str) -> str: ...

    @abstractmethod
    def for_(self, name: str, count: Expression) -> str: ...

    @abstractmethod
    def switch(self, switch: code.Switch) -> Iterator[str]: ...

    # Expressions

    def expression(self, expression: Expression) -> str:
        match expression:
            case code.Name(text):
                return self.host if expression == code.HOST else text
            case code.HostCall(method, args):
                return self.host_call(method, [*map(self.expression, args)])
            case Number():
                return self.number(expression)
            case code.Symbol():
                return self.symbol(expression)
            case Binary(operator, left, right):
                return f"{self.operand(left)} {operator} {self.operand(right)}"
            case code.Items(items):
                return self.items([*map(self.expression, items)])
            case code.Call(function, args):
                return f"{function}({', '.join(map(self.expression, args))})"
            case code.Primitive():
                return self.primitive(expression)
            case code.OneOf():
                return self.one_of(expression)
            case code.Not(operand):
                return self.not_ + self.operand(operand)
            case code.And(parts):
                return self.and_.join(map(self._condition, parts)) or self.true
            case code.Or(parts):
                return self.or_.join(map(self._condition, parts)) or self.false
            case code.Select():
                return self.select(expression)
            case code.Cast():
                return self.cast(expression)

    def operand(self, expression: Expression) -> str:
        """In parentheses, if it has an operator. Languages differ on precedence."""
        text = self.expression(expression)
        return f"({text})" if isinstance(expression, _OPERATORS) else text

    def _condition(self, test: Expression) -> str:
        return self.expression(test) if isinstance(test, Binary) else self.operand(test)

    def host_call(self, method: str, args: list[str]) -> str:
        spelling = self.spellings.get(method)
        if spelling is None:
            return f"{self.host}.{method}({', '.join(args)})"
        return (
            spelling(*args) if callable(spelling) else spelling.format(*args, args=", ".join(args))
        )

    def primitive(self, call: code.Primitive) -> str:
        """A call of the language's runtime."""
        name = call.name
        sizes = [call.bits if n == "n" else call.source_bits for n in _SIZES_OF[name]]
        args = [*map(self.expression, (*call.args, *sizes))]
        args += [f"RW_{call.direction.upper() or 'RNE'}"] if name in DIRECTED else []
        return f"rw_{name}({', '.join(args)})"

    def one_of(self, test: code.OneOf) -> str:
        tests: list[Expression] = []
        for first, last in ranges(test.values):
            ends = Binary(">=", test.index, Number(first)), Binary("<=", test.index, Number(last))
            tests.append(code.And(ends) if first < last else Binary("==", test.index, Number(last)))
        return self.expression(code.any_of(*tests))

    @abstractmethod
    def number(self, number: Number) -> str: ...

    @abstractmethod
    def symbol(self, symbol: code.Symbol) -> str: ...

    @abstractmethod
    def items(self, items: list[str]) -> str: ...

    @abstractmethod
    def select(self, select: code.Select) -> str: ...

    @abstractmethod
    def cast(self, cast: code.Cast) -> str: ...


def digits(value: int) -> str:
    return str(value) if abs(value) <= 128 else hex(value)


def ranges(values: Sequence[int]) -> list[tuple[int, int]]:
    """Ascending numbers as runs, each with its first and last."""
    present = set(values)
    firsts = [n for n in values if n - 1 not in present]
    return list(zip(firsts, (n for n in values if n + 1 not in present), strict=True))
