"""Small pieces of SMT-LIB text."""


def number(value: int, bits: int) -> str:
    return f"(_ bv{value % (1 << bits)} {bits})"


def sort(bits: int) -> str:
    return "Bool" if bits == 1 else f"(_ BitVec {bits})"


def field(x: str, high: int, low: int) -> str:
    return f"((_ extract {high} {low}) {x})"


def bit(x: str, index: int) -> str:
    return f"(= {field(x, index, index)} #b1)"


def resized(x: str, bits: int, wanted: int, signed: bool = False) -> str:
    if wanted <= bits:
        return x if wanted == bits else field(x, wanted - 1, 0)
    return f"((_ {'sign' if signed else 'zero'}_extend {wanted - bits}) {x})"
