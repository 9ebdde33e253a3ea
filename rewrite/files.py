"""Reading users' files, and writing results whole or not at all."""

import os
import stat
from io import BytesIO, TextIOWrapper
from pathlib import Path
from secrets import token_hex

from rewrite.errors import Span, error

_SPIRV_MAGIC = b"\x03\x02\x23\x07"
SPIRV_HINT = (
    "`rewrite apply` reads the text that Mesa prints while it compiles a shader: "
    "run the program with RADV_DEBUG=shaders,preoptir,nocache, and save its standard error"
)


def read_text(path: Path, limit: int, errors: str = "strict") -> str:
    """UTF-8 text with plain line ends. A file of more than `limit` bytes is refused."""
    place = Span(str(path))
    try:
        if path.stat().st_size > limit:
            raise error(f"the file is larger than the limit of {limit >> 20} MiB", place)
        data = path.read_bytes()
        if data.startswith(_SPIRV_MAGIC):
            raise error("this is a SPIR-V binary, not text", place, SPIRV_HINT)
        return TextIOWrapper(BytesIO(data), "utf-8-sig", errors).read()
    except OSError as problem:
        raise error(f"cannot read {path}: {problem.strerror}") from None
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        message = "the file is not UTF-8 text"
        raise error(message, Span(str(path), line), "save it as UTF-8") from None


def write_text(path: Path, text: str) -> None:
    """Replace `path` in one step, so that a failed run leaves what was there."""
    try:
        if path.exists() and not path.is_file():  # A pipe or device cannot be replaced.
            path.write_text(text, encoding="utf-8")
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f".{token_hex(8)}.tmp")
        try:
            scratch.write_text(text, encoding="utf-8", newline="\n")
            if target.exists():
                scratch.chmod(stat.S_IMODE(target.stat().st_mode))
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as problem:
        raise error(f"cannot write {path}: {problem.strerror}") from None
