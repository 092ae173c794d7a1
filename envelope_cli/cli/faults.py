"""An exception as the user sees it: a message and an exit code."""

import os
import traceback
from pathlib import Path

from envelope_cli import __version__
from envelope_cli.cli.messages import printable
from envelope_cli.errors import InputError, VerificationError

BAD_INPUT, NOT_VERIFIED, INTERNAL_FAULT = 2, 4, 70


def exit_code(error: Exception) -> int:
    if isinstance(error, InputError):
        return BAD_INPUT
    return NOT_VERIFIED if isinstance(error, VerificationError) else INTERNAL_FAULT


def describe(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, VerificationError):
        return f"Not verified. {error}"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"envcert {__version__} has a fault, and gives no verdict: {type(error).__name__}: {str(error)[:200]} "
        f"({Path(frame.filename).name}:{frame.lineno}). Please report it; ENVCERT_DEBUG=1 shows the details."
    )


def logged(error: Exception) -> str:
    """The message for a file that others read, without the user's home path."""
    return printable(describe(error))


def show_details(error: Exception) -> None:
    """The traceback of a fault in envcert, if it was asked for."""
    if exit_code(error) == INTERNAL_FAULT and os.environ.get("ENVCERT_DEBUG"):
        traceback.print_exception(error)
