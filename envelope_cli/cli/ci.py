"""Hand a result to the CI service: the JUnit file, and on GitHub the step summary and annotations."""

import os
import sys
from pathlib import Path

from envelope_cli.cli.messages import say
from envelope_cli.errors import InputError
from envelope_cli.result import Result


def require_usable(junit: Path | None, bundle: Path | None) -> None:
    """Refuse a JUnit path that would spoil a bundle, or overwrite something other than XML."""
    if junit is None:
        return
    from envelope_cli.evidence.publish import require_outside_evidence

    require_outside_evidence(junit)
    if bundle and junit.resolve().is_relative_to(bundle.resolve()):
        raise InputError("a bundle with an added file does not verify; put the JUnit file outside it", str(junit))
    if junit.is_dir() or (junit.is_file() and junit.stat().st_size and not _begins_with_a_tag(junit)):
        raise InputError("not replaced, as it is no JUnit file; give --junit another name", str(junit))


def _begins_with_a_tag(path: Path) -> bool:
    return os.access(path, os.R_OK) and (path.suffix == ".xml" or path.read_bytes().startswith(b"<"))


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
            raise InputError(f"cannot write this file ({error.strerror}); give --junit another", str(junit)) from None
