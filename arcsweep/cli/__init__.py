"""The `arcsweep` program: exit codes, logging and output encoding."""

import atexit
import gc
import logging
import os
import shlex
import signal
import sys
from typing import NoReturn

import arcsweep
from arcsweep._inner_packages import claim

FAILURE, BAD_INPUT = 1, 2
PATH_ERRORS = FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError


class StandardError(logging.Handler):
    """Looks `sys.stderr` up each time, since progress bars replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def main() -> None:
    gc.set_threshold(50_000, 3, 3)  # at the usual 700 objects, looking for garbage slows every import
    atexit.register(gc.freeze)  # or Python would search all of torch's objects for garbage as it ends
    claim()  # before any of our inner packages is imported
    from arcsweep.cli.commands import app
    from orchestration.store.command import COMMAND

    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    log = logging.getLogger("arcsweep")
    log.setLevel(logging.INFO)
    log.addHandler(StandardError())
    log.propagate = False
    received: list[int] = []

    def stop(number: int, frame: object) -> NoReturn:
        received.append(number)
        sys.exit(128 + number)

    for name in ("SIGTERM", "SIGHUP"):  # so that child processes are stopped too; Windows lacks the second
        if (ending := getattr(signal, name, None)) and signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, stop)
    command = COMMAND.set(
        shlex.join(["arcsweep", *(os.fsencode(word).decode(errors="replace") for word in sys.argv[1:])])
    )
    try:
        try:
            app(prog_name="arcsweep")  # exits with 130 on Ctrl-C
        finally:
            COMMAND.reset(command)
            if received:  # sent to the whole group, it ends Ray too, whose errors then take the place of ours
                sys.exit(128 + received[0])
    except arcsweep.InputError as error:
        _exit(str(error), BAD_INPUT)
    except arcsweep.RunError as error:
        _exit(str(error), FAILURE)
    except OSError as error:
        message = f"{os.fsdecode(error.filename)}: {error.strerror}." if error.filename else str(error)
        _exit(message, BAD_INPUT if isinstance(error, PATH_ERRORS) else FAILURE)


def _exit(message: str, code: int) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(code)
