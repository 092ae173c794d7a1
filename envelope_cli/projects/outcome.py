"""The outcome of a project: what Python callers get, and what `--json` prints."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeAlias

from envelope_cli.evidence.title_page import TitlePage
from envelope_cli.records import record
from envelope_cli.result import Result, Verdict, overall

Status: TypeAlias = Verdict | Literal["error"]
_WORDS: dict[Status, str] = {"pass": "passed", "fail": "failed", "undecided": "undecided", "error": "not checked"}


@record
class CheckOutcome:
    """One entry of the project file. It has a result or an error."""

    name: str
    line: int
    spec: Path | None = None  # None if the entry could not be read
    result: Result | None = None
    error: Exception | None = None  # an InputError, or a fault in envcert
    reused: bool = False  # whether the result is that of an earlier run

    @property
    def verdict(self) -> Status:
        return "error" if self.result is None else self.result.verdict


@record
class ProjectResult:
    project: TitlePage
    checks: tuple[CheckOutcome, ...]  # in the file's order

    @property
    def errors(self) -> list[Exception]:
        return [each.error for each in self.checks if each.error]

    @property
    def verdict(self) -> Status:
        """The worst of the checks' verdicts."""
        verdicts = [each.verdict for each in self.checks]
        return "error" if "error" in verdicts else overall(verdicts)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def tally(self) -> str:
        """Such as "3 checks: 2 pass, 1 fail; 2 reused"."""
        counts, reused = Counter(each.verdict for each in self.checks), sum(each.reused for each in self.checks)
        verdicts = ", ".join(f"{counts[verdict]} {words}" for verdict, words in _WORDS.items() if counts[verdict])
        return f"{len(self.checks)} check{'s' * (len(self.checks) > 1)}: {verdicts}" + f"; {reused} reused" * bool(
            reused
        )

    def result(self, name: str) -> Result | None:
        return {each.name: each.result for each in self.checks}[name]

    def __bool__(self) -> bool:
        """True only for a pass, so that `assert suite(...)` is a gate."""
        return self.passed

    def to_json(self, describe: Callable[[Exception], str] = str) -> str:
        """`describe` puts an error into words."""
        checks = [
            {
                "name": each.name,
                "line": each.line,
                "verdict": each.verdict,
                "reused": each.reused,
                "error": describe(each.error) if each.error else None,
                "result": None if each.result is None else json.loads(each.result.to_json()),
            }
            for each in self.checks
        ]
        document = {"format": 1, "verdict": self.verdict, "project": vars(self.project), "checks": checks}
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
