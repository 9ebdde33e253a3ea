"""Starts the `rewrite` command. Ctrl-C may come at any line, so the slow imports are late."""

import os
import sys

_interrupted = False


def run() -> None:
    try:
        _watch_for_ctrl_c()
        _mend_streams()
        from rewrite.cli.main import main

        main(prog_name="rewrite")
    except (KeyboardInterrupt, Exception) as problem:
        # In the midst of an import or a foreign call, Ctrl-C can surface as any exception.
        if not (_interrupted or isinstance(problem, KeyboardInterrupt)):
            raise
        _exit_interrupted()


def _watch_for_ctrl_c() -> None:
    def interrupt(*_: object) -> None:
        global _interrupted
        _interrupted = True
        raise KeyboardInterrupt

    def unraisable(event: "sys.UnraisableHookArgs") -> None:
        """Python would print and drop a Ctrl-C that lands in a destructor."""
        if _interrupted or event.exc_type is KeyboardInterrupt:
            _exit_interrupted()
        sys.__unraisablehook__(event)

    sys.unraisablehook = unraisable
    import signal

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # not in a background job
        signal.signal(signal.SIGINT, interrupt)


def _exit_interrupted() -> None:
    print("interrupted", file=sys.stderr, flush=True)
    os._exit(130)


def _mend_streams() -> None:
    from io import TextIOWrapper

    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The shell closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    # The terminal's encoding may lack a character of a rule, or of a file's name.
    if isinstance(sys.stdout, TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")


if __name__ == "__main__":
    run()
