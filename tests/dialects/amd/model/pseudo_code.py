"""Runs the pseudo-code of AMD's ISA manuals, which the tinygrad wheel holds as text.

It shares nothing with the project's evaluators. Integers have no bound until they are stored or
read as a type, and floats are numpy's, which round to nearest at each step.
"""

import ast
import math
import operator
import re
from fractions import Fraction
from functools import cache
from importlib.metadata import distribution

import numpy as np
from lark import Lark

_GRAMMAR = r"""
block: (_statement | ";")*
_statement: assign | branch | loop | declare | define | stop | answer
assign: postfix ASSIGN expression
branch: "if" expression "then" block ("elsif" expression "then" block)* ["else" block] "endif"
loop: "for" NAME "in" expression ":" expression "do" block "endfor"
declare: "declare" NAME ":" CAST ["[" NUMBER "]"]
define: postfix ASSIGN "lambda" "(" names ")" "(" (block | expression) ")"
names: NAME ("," NAME)*
stop: "break"
answer: "return" expression

?expression: either | either "?" expression ":" expression -> choice
?either: both | either "||" both -> either
?both: bitwise | both "&&" bitwise -> both
?bitwise: test | bitwise /\|(?!\|)|&(?!&)|\^/ test -> binary
?test: shift | test /==|!=|<>|<=|>=|<(?!<)|>(?!>)/ shift -> binary
?shift: sum | shift /<<|>>/ sum -> binary
?sum: product | sum SIGN product -> binary
?product: power | product /\*(?!\*)|\// power -> binary
?power: unary | unary /\*\*/ unary -> binary
?unary: postfix | (SIGN | /~|!(?!=)/) unary -> unary
?postfix: atom | postfix "." NAME -> field | postfix "[" expression "]" -> index
    | postfix "[" expression ":" expression "]" -> bits
?atom: NAME -> name | NUMBER -> number | "(" expression ")" | CAST "(" expression ")" -> cast
    | NAME "(" expression ("," expression)* ")" -> call | "{" expression "," expression "}" -> join

ASSIGN: /[-+]?=(?!=)/
SIGN: /[-+](?!=)/
CAST.3: /\d+'[UIFB]/
NUMBER.2: /(\d+')?(0x[0-9a-f]+|\d+(\.\d+)?)(ULL|LL|U|F)?/
NAME: /[A-Za-z_]\w*/
%ignore /\s+|\/\/.*/
"""
_FLOATS = {16: np.float16, 32: np.float32, 64: np.float64}
_OPERATORS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<<": operator.lshift, ">>": operator.rshift, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    "<>": lambda a, b: a < b or a > b,
    "**": lambda a, b: np.longdouble(a) ** max(-9999, min(b, 9999)),  # wide, so as to be exact
}
_PREFIXES = {"-": operator.neg, "+": operator.pos, "~": operator.invert, "!": operator.not_}


@cache
def manual(name):
    """The text of each opcode, by its mnemonic."""
    path = distribution("tinygrad").locate_file(f"tinygrad/runtime/autogen/amd/{name}/str_pcode.py")
    table = ast.parse(path.read_text()).body[-1].value
    names = (re.sub("_e(32|64)$", "", key.attr.lower()) for key in table.keys)
    return dict(zip(names, (text.value for text in table.values), strict=True))


@cache
def _parser():
    return Lark(_GRAMMAR, start="block", parser="lalr")


@cache
def _parsed(text):
    return _parser().parse(text)


class _Sized(int):
    """An integer that was read from so many bits."""

    bits = 32


class _Leave(Exception):
    """`break`, or `return` with its value."""


def _bits_of(value):
    return int(value.view(f"u{value.itemsize}")) if isinstance(value, np.floating) else int(value)


def _read(value, kind, bits):
    raw = _bits_of(value) & (1 << bits) - 1
    if kind == "f":
        return np.dtype(f"u{bits // 8}").type(raw).view(_FLOATS[bits])
    sized = _Sized(raw - (raw >> bits - 1 << bits) if kind == "i" else raw)
    sized.bits = bits
    return sized


def _is_quiet(x):
    return bool(_bits_of(x) >> np.finfo(x).nmant - 1 & 1)


def _fma(a, b, c):
    if not all(map(math.isfinite, (a, b, c))):
        return c if math.isfinite(a) and math.isfinite(b) else a * b + c
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    if not exact:
        return a * b + c
    if abs(exact) >= 2**1024 - 2**970:
        return type(c)(math.inf if exact > 0 else -math.inf)
    double = np.float64(float(exact))
    if c.itemsize < 8 and double != exact and not _bits_of(double) & 1:  # Round to odd first.
        double = np.nextafter(double, math.inf if exact > Fraction(double) else -math.inf)
    return type(c)(double)


_FUNCTIONS = {
    "abs": abs,
    "floor": np.floor,
    "trunc": np.trunc,
    "fract": lambda x: x - np.floor(x),
    "fma": _fma,
    "sign": np.signbit,
    "exponent": lambda x: _bits_of(abs(x)) >> np.finfo(x).nmant,
    "mantissa": lambda x: np.frexp(x)[0],
    "isEven": lambda x: x % 2 == 0,
    "isNAN": np.isnan,
    "isQuietNAN": lambda x: np.isnan(x) and _is_quiet(x),
    "isSignalNAN": lambda x: np.isnan(x) and not _is_quiet(x),
    "cvtToQuietNAN": lambda x: type(x)(math.nan),
    "signext": int,
    "signext_from_bit": lambda x, bits: _read(x, "i", bits) if bits else 0,
}


class Machine:
    """One lane. `state` has the registers, as unsigned integers, and the local variables."""

    def __init__(self, opcodes, **state):
        self.opcodes = opcodes
        modes = {"WAVE_MODE": {"IEEE": 0}, "TRAPSTS": {}, "ROUND_MODE": 0, "ROUND_TOWARD_ZERO": 1}
        self.state = {"D0": 0, "VCC": 0, "tmp": 0, "laneId": 0, "INF": math.inf, **modes, **state}

    def run(self, name):
        with np.errstate(all="ignore"):
            self.value(_parsed(self.opcodes[name]))
        return self.state

    def value(self, tree):
        return getattr(self, f"_{tree.data}")(*tree.children)

    # Statements

    def _block(self, *statements):
        for each in statements:
            self.value(each)

    def _branch(self, *parts):
        *arms, otherwise = parts
        pairs = zip(arms[::2], arms[1::2], strict=True)
        if block := next((then for test, then in pairs if self.value(test)), otherwise):
            self.value(block)

    def _loop(self, name, first, last, block):
        try:
            for count in range(self.value(first), self.value(last) + 1):
                self.state[name] = count
                self.value(block)
        except _Leave:
            pass

    def _stop(self):
        raise _Leave

    def _answer(self, result):
        raise _Leave(self.value(result))

    def _declare(self, name, _type, length):
        self.state.setdefault(name, {} if length else 0)

    def _define(self, target, _, names, body):
        def function(*args):
            inner = Machine(self.opcodes, **dict(zip(names.children, args, strict=True)))
            try:
                return inner.value(body)
            except _Leave as result:
                return result.args[0]

        self._store(target, function)

    def _assign(self, target, sign, source):
        value = self.value(source)
        self._store(target, _OPERATORS[sign[0]](self.value(target), value) if sign[1:] else value)

    def _store(self, target, value):
        if target.data == "name":
            self.state[target.children[0]] = value
            return
        whole, *where = target.children
        old = self.value(whole)
        if isinstance(old, dict):
            old[where[0] if target.data == "field" else self.value(where[0])] = value
            return
        if target.data == "field":
            low, width = 0, int(where[0][1:])
            value = _FLOATS[width](value) if where[0][0] == "f" else value
        else:
            high, low = self.value(where[0]), self.value(where[-1])
            width = high - low + 1
        mask = (1 << width) - 1 << low
        self._store(whole, _bits_of(old) & ~mask | _bits_of(value) << low & mask)

    # Expressions

    def _name(self, name):
        return self.state[name]

    def _number(self, text):
        size, digits, suffix = re.fullmatch(r"(?:(\d+)')?([\d.xa-f]+)(\w*)", text).groups()
        if "." in digits:
            return _FLOATS[int(size or (32 if suffix else 64))](digits)
        return _read(int(digits, 0), "u", int(size)) if size else int(digits, 0)

    def _field(self, whole, name):
        value = self.value(whole)
        return value[name] if isinstance(value, dict) else _read(value, name[0], int(name[1:]))

    def _index(self, whole, index):
        value, place = self.value(whole), self.value(index)
        return value[place] if isinstance(value, dict) else _read(_bits_of(value) >> place, "u", 1)

    def _bits(self, whole, first, last):
        value, high, low = _bits_of(self.value(whole)), self.value(first), self.value(last)
        if high < low:
            return sum((value >> place & 1) << low - place for place in range(high, low + 1))
        return _read(value >> low, "u", high - low + 1)

    def _join(self, first, second):
        high, low = self.value(first), self.value(second)
        return high << low.bits | low

    def _cast(self, type_, operand):
        value, bits, kind = self.value(operand), int(type_[:-2]), type_[-1].lower()
        if kind == "f":  # A signalling NaN has to stay one.
            return value if np.isnan(value) else _FLOATS[bits](value)
        return _read(value, kind, bits)

    def _unary(self, sign, operand):
        return _PREFIXES[sign](self.value(operand))

    def _binary(self, left, sign, right):
        a, b = self.value(left), self.value(right)
        if sign == "==" and right.data == "unary" and b == 0:  # `== -0.0` asks for that very zero.
            return _bits_of(a) == _bits_of(b)
        result = _OPERATORS[sign](a, b)
        return bool(result) if isinstance(result, np.bool_) else result

    def _both(self, left, right):
        return bool(self.value(left) and self.value(right))

    def _either(self, left, right):
        return bool(self.value(left) or self.value(right))

    def _choice(self, test, yes, no):
        return self.value(yes if self.value(test) else no)

    def _call(self, name, *operands):
        args = [self.value(each) for each in operands]
        if function := self.state.get(name) or _FUNCTIONS.get(name):
            return function(*args)
        if found := re.fullmatch(r"[fiu]\d+_to_([fiu])(\d+)", name):
            return self._converted(args[0], found[1], int(found[2]))
        sources = {f"S{index}": _bits_of(arg) for index, arg in enumerate(args)}
        kind, bits = re.search(r"([fiu])(\d+)$", name).groups()
        result = Machine(self.opcodes, **sources).run(name)["D0"]
        return _read(result, kind, max(int(bits), 32 * (bits == "8")))

    def _converted(self, value, kind, bits):
        """The manuals give these in words: to an integer, they truncate and saturate."""
        if kind == "f":
            result = _FLOATS[bits](np.float64(value))
            is_over = self.state["ROUND_MODE"] and abs(float(result)) > abs(float(value))
            return np.nextafter(result, _FLOATS[bits](0)) if is_over else result
        least = -(1 << bits - 1) if kind == "i" else 0
        number = float(value) if isinstance(value, np.floating) else value
        return 0 if number != number else int(max(least, min(number, least + (1 << bits) - 1)))
