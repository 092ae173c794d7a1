"""Hand a result to the CI service: the JUnit file, and on GitHub the step summary and annotations."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from envelope_cli.cli.messages import say
from envelope_cli.errors import InputError

if TYPE_CHECKING:
    from envelope_cli.result import Result


def discard_earlier_junit(arguments: Sequence[str]) -> None:
    """Remove the file that `--junit` names, so that however this run ends, no earlier pass is taken for its result.

    It reads the raw arguments, as a mistake among them ends the run before any command starts.
    """
    named = [value for option, value in pairwise(arguments) if option == "--junit"]
    named += [each.removeprefix("--junit=") for each in arguments if each.startswith("--junit=")]
    for junit in map(Path, () if {"-h", "--help"} & set(arguments) else named):
        try:
            if _is_junit(junit):
                junit.resolve().unlink()
        except OSError as error:
            raise _unwritable(junit, error) from None


def require_usable(junit: Path | None, bundle: Path | None) -> None:
    """Refuse a JUnit path that would spoil a bundle, or overwrite something other than JUnit XML."""
    if junit is None:
        return
    from envelope_cli.evidence.publish import require_outside_evidence

    require_outside_evidence(junit)
    if bundle and junit.resolve().is_relative_to(bundle.resolve()):
        raise InputError("a bundle with an added file does not verify; put the JUnit file outside it", str(junit))
    if junit.is_dir() or (junit.is_file() and junit.stat().st_size and not _is_junit(junit)):
        raise InputError("not replaced, as it is no JUnit file; give --junit another name", str(junit))


def _is_junit(path: Path) -> bool:
    if not (os.access(path, os.R_OK) and path.is_file()):
        return False
    with path.open("rb") as stream:
        start = stream.read(4096)
    return b"<testsuite" in start and (path.suffix == ".xml" or start.startswith(b"<"))


def _unwritable(junit: Path, error: OSError) -> InputError:
    return InputError(f"cannot write this file ({error.strerror}); give --junit another", str(junit))


def report(result: Result, spec: Path, junit: Path | None) -> None:
    summary, on_github = os.environ.get("GITHUB_STEP_SUMMARY"), os.environ.get("GITHUB_ACTIONS") == "true"
    if not (junit or summary or on_github):
        return
    from envelope_cli.report import ci

    root = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    spec_path = spec.resolve().relative_to(root).as_posix() if spec.resolve().is_relative_to(root) else spec.name
    if on_github:
        for line in ci.annotations(result, spec_path):
            print(line, file=sys.stderr)
    if summary:
        try:
            with Path(summary).open("ab") as stream:
                stream.write(ci.step_summary(result))
        except OSError as error:
            say(f"The step summary was not written ({error.strerror}).")
    if junit:
        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(ci.junit(result, spec_path))
        except OSError as error:
            raise _unwritable(junit, error) from None
