"""Hand a result to the CI service: the JUnit file, and on GitHub the step summary and annotations."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from envelope_cli.cli.faults import logged
from envelope_cli.cli.messages import say
from envelope_cli.errors import InputError

if TYPE_CHECKING:
    from envelope_cli.projects.outcome import ProjectResult
    from envelope_cli.report.ci import Suite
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


def _is_wanted(junit: Path | None) -> bool:
    return bool(junit or os.environ.get("GITHUB_STEP_SUMMARY") or os.environ.get("GITHUB_ACTIONS") == "true")


def _in_workspace(file: Path) -> str:
    root = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    return file.resolve().relative_to(root).as_posix() if file.resolve().is_relative_to(root) else file.name


def report(result: Result, spec: Path, junit: Path | None) -> None:
    if _is_wanted(junit):
        from envelope_cli.report import ci

        suite = ci.Suite.of(result, _in_workspace(spec))
        _deliver([suite], [result.model.file], lambda: ci.step_summary(result), junit)


def report_project(outcome: ProjectResult, project: Path, junit: Path | None) -> None:
    if not _is_wanted(junit):
        return
    from envelope_cli.report import ci

    suites = []
    for check in outcome.checks:
        if check.result is not None and check.spec:
            suites.append(ci.Suite.of(check.result, _in_workspace(check.spec), check.name))
        elif check.error:
            suites.append(ci.Suite.unchecked(check.name, _in_workspace(project), check.line, logged(check.error)))
    results = [check.result for check in outcome.checks if check.result is not None]
    head = outcome.project.title or project.name, outcome.verdict, outcome.tally
    _deliver(suites, [suite.name for suite in suites], lambda: ci.project_summary(*head, suites, results), junit)


def _deliver(
    suites: Sequence[Suite], subjects: Sequence[str], step_summary: Callable[[], bytes], junit: Path | None
) -> None:
    """`subjects` has what each suite's annotations are said to be about."""
    from envelope_cli.report import ci

    if os.environ.get("GITHUB_ACTIONS") == "true":
        for suite, subject in zip(suites, subjects, strict=True):
            for line in ci.annotations(suite, subject):
                print(line, file=sys.stderr)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("ab") as stream:
                stream.write(step_summary())
        except OSError as error:
            say(f"The step summary was not written ({error.strerror}).")
    if junit:
        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(ci.junit(suites))
        except OSError as error:
            raise _unwritable(junit, error) from None
