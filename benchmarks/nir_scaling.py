"""Shaders of any length, for showing that a pass takes linear time."""

from __future__ import annotations

from collections.abc import Callable

from mesa_build.assembler import STRICT, Shader

_ONE = 0x3F800000


def float_chain(length: int) -> list[str]:
    """Each link asks the range analysis about all those before it, and is then rewritten."""
    shader = Shader()
    value = shader.alu("fabs", shader.input(), fp=STRICT)
    for _ in range(length // 2):
        value = shader.alu("fabs", shader.alu("fsqrt", value, fp=STRICT), fp=STRICT)
    return shader.output(value).commands


def integer_chain(length: int) -> list[str]:
    """Each link asks how many low bits are clear."""
    shader = Shader()
    two, mask = shader.const(32, 2), shader.const(32, -4)
    value = shader.alu("ishl", shader.input(), two)
    for _ in range(length // 3):
        total = shader.alu("iadd", value, shader.alu("ishl", shader.input(), two))
        value = shader.alu("iand", total, mask)
    return shader.output(value).commands


def collapsing_chain(length: int) -> list[str]:
    """Each link disappears, which changes the shape of the next."""
    shader = Shader()
    value, zero = shader.input(), shader.const(32, 0)
    for _ in range(length // 2):
        value = shader.alu("iadd", shader.alu("inot", value), zero)
    return shader.output(value).commands


def fan_out(length: int) -> list[str]:
    """Every instruction is replaced by the same value, whose list of uses stays long."""
    shader = Shader()
    value, one = shader.input(), shader.const(32, _ONE)
    for _ in range(length // 2):
        shader.output(shader.alu("fsqrt", shader.alu("fmul", value, one)))
    return shader.commands


SHAPES: dict[str, Callable[[int], list[str]]] = {
    "float chain": float_chain,
    "integer chain": integer_chain,
    "collapsing chain": collapsing_chain,
    "fan-out": fan_out,
}
