"""Lines for logs: plain, harmless, and without the user's home path."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from envelope_cli.errors import InputError
from envelope_cli.formula.wording import shorten
from envelope_cli.text import one_line

if TYPE_CHECKING:
    from envelope_cli.api import Destination
    from envelope_cli.evidence.verification import CheckedBundle


def _home() -> str:
    """A pattern for the user's home path. It matches nothing if there is none."""
    home = os.path.expanduser("~").rstrip(os.sep)  # noqa: PTH111 (Path.home raises for a user without one)
    # The path comes first, as a pattern that begins with plain text is searched for far faster.
    return rf"{re.escape(home)}(?![\w.-])(?<![\w./~-].{{{len(home)}}})" if home.strip("~") else "(?!)"


def printable(text: str) -> str:
    """One line that a terminal will not act on, nor a CI runner take for a command."""
    text = re.sub(_home(), "~", text)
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
    """Say where signed evidence was written, if its key has just been made, and if an input shows the home path."""
    from envelope_cli.evidence.keys import local_key_path

    if destination.key.is_new:
        say(f"Made a new local signing key, {local_key_path()}. Reviewers need the .pub file beside it.")
    for copy in sorted(destination.folder.rglob("inputs/*")):
        if re.search(_home(), copy.read_bytes().decode(errors="replace")):
            say(f"Warning: {copy} is an exact copy of your file, and shows your home path. Use relative paths in it.")
    say(f"Wrote {Path(destination.folder, document)}, signed with {destination.key.fingerprint}")


def verification_notes(bundles: Iterable[CheckedBundle]) -> list[str]:
    """For each bundle whose result is not simply derived again: what was done, and what the signature alone covers."""
    notes = []
    for each in bundles:
        whose = f"The bundle of {each.judgement.result.model.file}, from envcert {each.version},"
        if each.proved_afresh:
            cause = "is of format 1" if each.format == 1 else "has certificates that this release no longer reads"
            notes.append(f"{whose} {cause}: its verdicts were proved afresh, and its numbers evaluated again.")
        elif not each.is_exact:
            notes.append(f"{whose} differs in form from this release's result: its verdicts and numbers are true.")
        if not each.is_exact:
            unchecked = "Its words" if each.format == 1 else "Its accounts of causes and proofs"
            if each.format > 1 and each.reworded:
                unchecked += f", and its {shorten(', '.join(each.reworded))},"
            notes.append(f"{unchecked} are covered by the signature alone. Rely on those that `envcert verify` prints.")
        if each.doubts:
            notes.append(f"{whose} has inputs that a new check refuses: see its warnings. It fails --require-pass.")
    return notes
