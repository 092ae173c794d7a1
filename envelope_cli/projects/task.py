"""One check from its inputs to its unsigned bundle. This is what a worker runs, and it never sees the signing key."""

from __future__ import annotations

from collections.abc import Mapping

from envelope_cli.api import deadline_after, evaluate
from envelope_cli.evidence import checksums
from envelope_cli.evidence.bundle import unsigned_bundle
from envelope_cli.evidence.manifest import Json
from envelope_cli.evidence.subject import Mention, Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.parallel import Workers
from envelope_cli.progress import Progress
from envelope_cli.records import record
from envelope_cli.result import Result
from envelope_cli.run import exclusive_run


@record
class Inputs:
    """The bytes that a subject was read from. A worker reads these and not the disk, where a file may have changed."""

    spec: SourceFile
    data: tuple[SourceFile, ...]
    replaces_data: bool
    named_files: Mapping[Mention, SourceFile]
    model: SourceFile
    reading: Mapping[str, str]

    @classmethod
    def of(cls, subject: Subject, reading: Mapping[str, str]) -> Inputs:
        def as_typed(file: SourceFile) -> SourceFile:
            return SourceFile(subject.names.typed[file.name], file.content)

        study, named = subject.study, {mention: as_typed(file) for mention, file in subject.named_files.items()}
        data = tuple(map(as_typed, study.data))
        return cls(as_typed(study.source), data, study.replaces_data, named, as_typed(subject.source), reading)

    def subject(self) -> Subject:
        study = Study(self.spec, self.data, replaces_data=self.replaces_data, named_files=self.named_files)
        return read_subject(study, self.model, self.reading)


def read_subject(study: Study, model: SourceFile, reading: Mapping[str, str]) -> Subject:
    return study.subject(model, reading.get("dialect"), reading.get("interpolation"), reading.get("function"))


@record
class Task:
    position: int  # in the project
    inputs: Inputs
    seconds: float | None  # in place of the fixed amount of work
    recorded: Json | None  # for the bundle's manifest; None if no bundle is wanted


Answer = tuple[Result, checksums.Files]


@exclusive_run()
def perform(task: Task, workers: Workers, subject: Subject | None = None, progress: Progress | None = None) -> Answer:
    """Give the `subject` if it has been read in this process."""
    subject = subject or task.inputs.subject()
    judgement = evaluate(subject, deadline=deadline_after(task.seconds), workers=workers, progress=progress)
    return judgement.result, {} if task.recorded is None else unsigned_bundle(judgement, **task.recorded)
