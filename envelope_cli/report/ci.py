"""A result as CI services take it: JUnit XML, and GitHub's step summary and annotations."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from envelope_cli.records import record
from envelope_cli.report import templating
from envelope_cli.result import Finding, Result
from envelope_cli.text import one_line

MAX_SUMMARY_BYTES = 1_000_000  # GitHub drops a step's whole summary beyond 1 MiB
_SEVERITIES = {"refuted": "failure", "missed": "failure", "undecided": "error", "error": "error", "warning": "warning"}


@record
class Case:
    """One thing that was checked, or a warning. No two have the same name."""

    name: str
    line: int
    verdict: str
    text: str
    detail: str
    advisory: bool = False
    requirements: tuple[str, ...] = ()

    @property
    def severity(self) -> str:
        """JUnit's `failure` or `error` for what affects the exit code, else `warning` or `none`."""
        severity = _SEVERITIES.get(self.verdict, "none")
        return "warning" if self.advisory and severity != "none" else severity

    @property
    def is_skipped(self) -> bool:
        """A tool that traces requirements would take a passing test as one that is met."""
        return self.severity == "warning" and bool(self.requirements)


def _case(name: str, line: int, finding: Finding, context: list[str], advisory: bool = False) -> Case:
    text = finding.reason or finding.figure
    witness = f"witness: {json.dumps(finding.witness, ensure_ascii=False)}" if finding.witness else ""
    return Case(name, line, finding.verdict, text, "\n".join(filter(None, [text, *context, witness])), advisory)


def cases(result: Result) -> list[Case]:
    found = [_case("model defined", result.spec.line, result.defined, [])]
    for clause in result.clauses:
        name = f"{'advisory ' * clause.advisory}clause {clause.id}"
        traced = f"requirement: {', '.join(clause.requirements)}" if clause.requirements else ""
        case = _case(name, clause.line, clause, [clause.statement, clause.why, traced], clause.advisory)
        found.append(replace(case, requirements=clause.requirements))
    lines = {each.file: each.line for each in result.data}
    for data in result.accuracy:
        name = f"{result.accuracy_name(data)} on {data.file}"
        ids = tuple(dict.fromkeys(id for limit in data.limits for id in limit.requirements))
        found.append(Case(name, lines[data.file], data.verdict, data.figure, data.figure, requirements=ids))
    for number, text in enumerate(result.warnings, 1):
        found.append(Case(f"warning {number}", result.spec.line, "warning", text, text))
    return found


@record
class Suite:
    """The cases of one check."""

    name: str
    file: str  # that the cases' lines are in
    verdict: str
    cases: list[Case]
    assurance: str = ""

    @classmethod
    def of(cls, result: Result, spec_path: str, name: str = "") -> "Suite":
        name = name or f"{result.spec.name}: {result.model.file}"
        return cls(name, spec_path, result.verdict, cases(result), result.spec.assurance)

    @classmethod
    def unchecked(cls, name: str, project_path: str, line: int, message: str) -> "Suite":
        """An entry of a project file that came to no verdict."""
        return cls(name, project_path, "error", [Case("not checked", line, "error", message, message)])


def junit(suites: Sequence[Suite]) -> bytes:
    return templating.render("junit.xml.j2", suites=suites)


def step_summary(result: Result) -> bytes:
    return _within_limit(_summary(result))


def project_summary(title: str, verdict: str, tally: str, suites: Sequence[Suite], results: Iterable[Result]) -> bytes:
    """A table of the checks, and then the summary of each result that does not pass."""
    head = templating.render(
        "project_summary.md.j2", format="md", title=title, verdict=verdict, tally=tally, suites=suites
    )
    return _within_limit(b"\n".join([head, *(_summary(result) for result in results if not result.passed)]))


def _summary(result: Result) -> bytes:
    return templating.documents("summary", templating.installed(), result=json.loads(result.to_json()))["summary.md"]


def _within_limit(summary: bytes) -> bytes:
    if len(summary) > MAX_SUMMARY_BYTES:
        summary = summary[: summary.rindex(b"\n", 0, MAX_SUMMARY_BYTES)] + b"\n\nThe rest is in the report.\n"
    return b"\n" + summary


def annotation(level: str, file: str, line: int, title: str, message: str) -> str:
    """A GitHub workflow command. Its parts are on one line, so none can end it and begin another."""
    file, title, message = (one_line(text).replace("%", "%25") for text in (file, title, message))
    file, title = (text.replace(":", "%3A").replace(",", "%2C") for text in (file, title))
    return f"::{level} file={file},line={line},title={title}::{message}"


def annotations(suite: Suite, about: str) -> list[str]:
    """Their titles say what they are `about`."""
    return [
        annotation(
            "warning" if case.severity == "warning" else "error",
            suite.file,
            case.line,
            f"{case.name}{'' if case.verdict == 'warning' else f': {case.verdict}'} for {about}",
            case.text,
        )
        for case in suite.cases
        if case.severity != "none"
    ]
