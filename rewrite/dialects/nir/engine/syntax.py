"""The two ways in which `nir_print` has spelled a function: before Mesa 23.2, and since."""

import re
from dataclasses import dataclass

_JUMP = r"(?:break|continue|return|halt)\s*(?:$|//|\(pass_flags)|goto\s+b\w+|(?:cmat_)?call\w*\s+\S"


@dataclass(frozen=True)
class Syntax:
    """All patterns but `block` are for a line without its indentation."""

    prefix: str  # of a value's name
    comment: str  # a template
    name: re.Pattern[str]
    definition: re.Pattern[str]
    statement: re.Pattern[str]  # an instruction that defines no SSA value
    block: re.Pattern[str]

    @property
    def is_old(self) -> bool:
        return self is OLD


CURRENT = Syntax(
    "%",
    "// {}",
    re.compile(r"%\d+"),
    re.compile(
        r"(?:(?P<divergence>div|con)\s+)?(?P<bits>\d{1,2})(?:x(?P<lanes>\d{1,2}))?\s+"
        r"(?P<name>%(?P<number>\d{1,9})(?:\.[^=]*?[^=\s])?)\s*=\s*(?P<body>.*)"
    ),
    re.compile(rf"@\w+\s*(?:$|\(|//)|{_JUMP}"),
    re.compile(
        r"(?P<indent>\s*)(?:(?:div|con)\s+)?block\s+(?P<name>b\d+):"
        r"(?:\s*//\s*preds:(?P<preds>[\sb\d]*+)(?:,\s*succs:[\sb\d]*+)?|\s*)$"
    ),
)

OLD = Syntax(
    "ssa_",
    "/* {} */",
    re.compile(r"\bssa_\d+"),
    re.compile(
        r"(?:/\*[^*]*\*/\s*)?vec(?P<lanes>\d{1,2})\s+(?P<bits>\d{1,2})\s+"
        r"(?:(?P<divergence>div|con)\s+)?(?P<name>ssa_(?P<number>\d{1,9}))\s*=\s*(?P<body>.*)"
    ),
    re.compile(
        r"intrinsic\s+\w+\s*\(|(?:/\*[^*]*\*/\s*)?(?:(?:div|con)\s+)?r\d+(?:\[.*\])?(?:\.\w+)?\s+=\s"
        rf"|{_JUMP}"
    ),
    re.compile(r"(?P<indent>\s*)block\s+(?P<name>block_\d+):(?P<preds>(?!))?\s*$"),
)

SYNTAXES = (CURRENT, OLD)

SHADER = re.compile(r".*\bshader:\s+MESA_SHADER_\w+\s*$")
IMPL = re.compile(r"\s*impl\s+(\S+)\s*\{\s*$")
OPENS = re.compile(r"(?:if\s|(?:(?:div|con)\s+)?loop\b).*\{$")
CLOSES = re.compile(r"\}(?:\s*(?:else|continue)\s*\{)?$")
COMMENT = re.compile(r"//|/\*.*\*/$")
EDGES = re.compile(r"/[/*]\s*(preds|succs):([\s\w]*+)(?:\*/)?$")
DECLARATION = re.compile(r"(?:decl_var|decl_reg|preamble)\s")
REGISTER = re.compile(r"\br\d+\b")

NUMBER = r"(?:0x[0-9a-f]+|-?(?:\d+\.\d+(?:e[+-]\d+)?|inf|nan)|true|false)"
# The value that follows a constant's name where it is read.
SHOWN = re.compile(rf" *(\({NUMBER}(?:, ?{NUMBER})*\))")
ALU = re.compile(r"(?P<opcode>\w+)(?P<exact>!?)(?P<wraps>(?:\.n[su]w)*) (?P<operands>.*)")


def syntax_of(line: str) -> Syntax | None:
    """The syntax that a line is code in, if the line could be nothing else."""
    text = line.strip()
    for syntax in SYNTAXES:
        if syntax.definition.match(text) or syntax.block.match(text):
            return syntax
        if (syntax.statement.match(text) or OPENS.match(text)) and syntax.name.search(text):
            return syntax
    return None


def constant_lane(word: str, bits: int) -> int:
    """-1 if the word is not an exact constant."""
    if word in ("true", "false"):
        return (1 << bits) - 1 if word == "true" else 0
    return int(word, 16) if re.fullmatch(r"0x[0-9a-fA-F]+", word) else -1
