"""Lines for logs: plain, harmless, and without the user's home path."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from envelope_cli.errors import InputError
from envelope_cli.text import one_line

if TYPE_CHECKING:
    from envelope_cli.api import Destination


def printable(text: str) -> str:
    """One line that a terminal will not act on, nor a CI runner take for a command."""
    home = os.path.expanduser("~").rstrip(os.sep)  # noqa: PTH111 (Path.home raises for a user without one)
    if home:
        text = re.sub(rf"(?<![\w./~-]){re.escape(home)}(?![\w.-])", "~", text)
    return re.sub(r"^::|##(?=(?:vso)?\[)", lambda found: " ".join(found[0]), one_line(text))


def say(text: str) -> None:
    """To standard error, which leaves standard output to the result."""
    print(printable(text), file=sys.stderr)


def emit(document: str) -> None:
    """To standard output, as UTF-8 whatever the locale."""
    try:
        sys.stdout.buffer.write(document.encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has seen enough. The exit code must still be the verdict's.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(f"cannot write ({error.strerror}); send it somewhere else", "standard output") from None


def announce(destination: Destination, document: str) -> None:
    """Say where signed evidence was written, and if its key has just been made."""
    from envelope_cli.evidence.keys import local_key_path

    if destination.key.is_new:
        say(f"Made a new local signing key, {local_key_path()}. Reviewers need the .pub file beside it.")
    say(f"Wrote {Path(destination.folder, document)}, signed with {destination.key.fingerprint}")
