"""Limits on rule files. Each is far above what Mesa's tables need."""

from rewrite.errors import InputError, Span, error

FILE_BYTES = 8 << 20
NESTING = 100  # of terms, loops and imports
STATEMENTS = 100_000  # in one file, after loops are expanded
SIZINGS = 4096  # of one rule
SIZE_CANDIDATES = 1 << 16  # that `where` chooses from
LANES = 256  # that a type of a user's layer can fix
TERM_NODES = 100_000  # in one statement, after loops and declared opcodes are expanded
FILE_NODES = 10_000_000  # terms in one file, after loops are expanded
PASTED_CHARACTERS = 1024  # that loop variables add to one name
ERRORS = 100  # reported for one file


def too_large(span: Span, subject: str = "this") -> InputError:
    limit = f"{TERM_NODES} terms or {NESTING} levels"
    return error(f"{subject} expands past the limit of {limit}", span)
