"""Reading users' files, and writing results whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO

from rewrite.errors import Span, error

_SPIRV_MAGIC = b"\x03\x02\x23\x07"
# gzip, zip, xz and zstd
_ARCHIVE_MAGICS = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
SPIRV_HINT = (
    "`rewrite apply` reads the text that Mesa prints while it compiles a shader: "
    "`rewrite dump` makes it from SPIR-V, "
    "or run the program with RADV_DEBUG=shaders,preoptir,nocache, and save its standard error"
)
_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


@contextmanager
def os_errors(action: str = "") -> Iterator[None]:
    """Turns an error of the operating system into an `InputError`: "cannot ACTION: why".

    Every command runs inside this. An inner use only names the action, or serves the API.
    """
    try:
        yield
    except BrokenPipeError:  # The reader has seen enough, which is no fault of the input.
        raise
    except OSError as problem:
        if not action and problem.filename:
            action = f"use {problem.filename}"
        elif not action:  # Of the files that are written, only the standard streams have no name.
            is_full = problem.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            action = "write the output" if is_full else "go on"
        raise error(f"cannot {action}: {problem.strerror or problem}") from None


def read_text(path: Path, limit: int, errors: str = "strict") -> str:
    """UTF-8 text with plain line ends. A file of more than `limit` bytes is refused."""
    with os_errors(f"read {path}"), path.open("rb") as stream:
        data = stream.read(limit + 1)
        if inputs := _inputs.get():
            inputs.seen[str(path), _real_file(path), _digest(data)] = None
            inputs.are_complete &= not is_stream(path)
    return read_stream(BytesIO(data), str(path), limit, errors)


def read_stream(stream: BinaryIO, name: str, limit: int, errors: str = "strict") -> str:
    """As `read_text`. It counts what it reads, since a pipe has no size."""
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise error(f"the file is larger than the limit of {limit >> 20} MiB", Span(name))
    if data.startswith(_SPIRV_MAGIC):
        raise error("this is a SPIR-V binary, not text", Span(name), SPIRV_HINT)
    if data.startswith(_ARCHIVE_MAGICS):
        raise error("this file is compressed", Span(name), "unpack it first")
    try:
        return TextIOWrapper(BytesIO(data), "utf-8-sig", errors).read()
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        raise error("the file is not UTF-8 text", Span(name, line), "save it as UTF-8") from None


def is_file(path: Path) -> bool:
    """For a search among several places, where a file that appears later changes the result."""
    if inputs := _inputs.get():
        real = _real_file(path)
        inputs.seen[str(path), real, ""] = None
        return bool(real)
    return path.is_file()


class Inputs:
    """What `read_text` and `is_file` found."""

    def __init__(self) -> None:
        # A path, the file that it led to if any, and its digest if it was read.
        self.seen: dict[tuple[str, str, str], None] = {}
        self.are_complete = True  # With these unchanged, the same work gives the same result.


_inputs: ContextVar[Inputs | None] = ContextVar("inputs", default=None)


@contextmanager
def watching() -> Iterator[Inputs]:
    token = _inputs.set(inputs := Inputs())
    try:
        yield inputs
    finally:
        _inputs.reset(token)


def note_unseen_input() -> None:
    """The work at hand depends on something that `watching` cannot record."""
    if inputs := _inputs.get():
        inputs.are_complete = False


def is_unchanged(name: str, real: str, digest: str) -> bool:
    """For an item of `Inputs.seen`."""
    try:
        if _real_file(Path(name)) != real:
            return False
        if not digest:
            return True
        from hashlib import file_digest

        with open(name, "rb") as stream:
            return file_digest(stream, "sha256").hexdigest() == digest
    except (OSError, ValueError):
        return False


def _real_file(path: Path) -> str:
    return os.path.realpath(path) if path.is_file() else ""


def _digest(data: bytes) -> str:
    from hashlib import sha256  # `--help` does not need it.

    return sha256(data).hexdigest()


def write_text(path: Path, text: str) -> None:
    write_files({path: text})


def write_files(texts: Mapping[Path, str | bytes]) -> None:
    """No file is replaced until every text is on the disk, so a failure loses nothing."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, text in texts.items():
            # A file's name need not be UTF-8.
            data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
            with os_errors(f"write {path}"):
                if is_stream(path):
                    with path.open("ab") as stream:
                        stream.write(data)
                else:
                    drafts[path] = _write_draft(Path(os.path.realpath(path)), data, cleanup)
        for path, draft in drafts.items():
            with os_errors(f"write {path}"):
                os.replace(draft, os.path.realpath(path))


def _write_draft(target: Path, data: bytes, cleanup: ExitStack) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    with draft.open("xb") as stream:
        cleanup.callback(draft.unlink, missing_ok=True)
        stream.write(data)
    if target.exists():
        draft.chmod(stat.S_IMODE(target.stat().st_mode))
    return draft


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor, which is written to and never replaced.

    Raises `OSError` for a name that nothing can have, such as a loop of links.
    """
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return False
    return not stat.S_ISREG(mode) or path.parent in _DEVICE_FOLDERS
