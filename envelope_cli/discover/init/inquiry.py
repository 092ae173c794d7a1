"""Putting claims about one model to the kernel, as the clauses of a draft spec."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from envelope_cli.api import Progress, evaluate
from envelope_cli.discover.init.draft import Draft, DraftClause
from envelope_cli.discover.init.layout import Column
from envelope_cli.evidence.subject import Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.parallel import Workers
from envelope_cli.records import record
from envelope_cli.result import Finding, Result

EFFORT = 0.05  # of the budget that `check` has for a clause
TIME_SHARE = 1 / 3  # of the time that is left, for one set of claims


@record
class Inquiry:
    draft: Draft
    workers: Workers
    deadline: float | None
    progress: Progress | None

    def subject(self, claims: Sequence[DraftClause], *, with_data: bool = False) -> Subject:
        spec = SourceFile("draft.yaml", self.draft.text(claims, with_data=with_data).encode())
        study = Study(spec, [self.draft.data] if with_data else [])
        return study.subject(self.draft.model, self.draft.dialect, self.draft.interpolation, self.draft.function)

    def result(self, subject: Subject) -> Result:
        now = time.monotonic()
        deadline = self.deadline and now + (self.deadline - now) * TIME_SHARE
        return evaluate(
            subject, deadline=deadline, workers=self.workers, progress=self.progress, effort=EFFORT, margins=False
        ).result

    def decide(self, claims: Sequence[DraftClause], *, with_data: bool = False) -> Sequence[Finding]:
        """Claims that are put together share their work."""
        return self.result(self.subject(claims, with_data=with_data)).clauses if claims else ()

    def narrowed(self, stretch: Column) -> Inquiry:
        """With another range for one input."""
        inputs = tuple(stretch if each.name == stretch.name else each for each in self.draft.layout.inputs)
        return replace(self, draft=replace(self.draft, layout=replace(self.draft.layout, inputs=inputs)))
