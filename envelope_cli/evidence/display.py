"""A result as a notebook shows it.

A result may be kept for long and never shown. So it holds only the bytes of its files, and reads them again for plots.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from weakref import WeakValueDictionary

from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.subject import Mention, Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.guards import read_with_doubts
from envelope_cli.records import record
from envelope_cli.result import Result
from envelope_cli.run import exclusive_run

_shared_data: WeakValueDictionary[tuple[str, str], SourceFile] = WeakValueDictionary()  # by name and hash


def _bare(file: SourceFile) -> SourceFile:
    """Without the text that was decoded from it."""
    return SourceFile(file.name, file.content)


@record
class _Files:
    spec: SourceFile
    data: tuple[SourceFile, ...]
    replaces_data: bool
    named: Mapping[Mention, SourceFile]
    model: SourceFile
    options: tuple[str | None, str | None, str | None]
    design: SourceFile | None

    def subject(self) -> Subject:
        study = Study(self.spec, [*map(_bare, self.data)], replaces_data=self.replaces_data, named_files=self.named)
        return study.subject(self.model, *self.options, self.design)


@exclusive_run()
def _html(read: Callable[[], Subject], result: Result) -> str:
    from envelope_cli.evidence.bundle import typeset
    from envelope_cli.evidence.checksums import placed
    from envelope_cli.report import templating
    from envelope_cli.report.plots import report_plots
    from envelope_cli.result import plain

    subject, _ = read_with_doubts(read)  # it may be of an earlier release
    plots = placed("plots", report_plots(Judgement(subject, {}, result)))
    return templating.fragment("notebook.j2", result=plain(result), typeset=typeset(subject), plots=plots)


def display_from(read: Callable[[], Subject], result: Result) -> None:
    """Let the result show itself as HTML, with plots of the subject that `read` gives."""
    object.__setattr__(result, "_as_html", partial(_html, read))


def make_displayable(judgement: Judgement) -> Result:
    """Its result, which can then show itself as HTML."""
    subject, study = judgement.subject, judgement.subject.study
    data = zip(study.data, study.data_hashes, strict=True)
    files = _Files(
        study.source,
        tuple(_shared_data.setdefault((file.name, digest), _bare(file)) for file, digest in data),
        study.replaces_data,
        {mention: _bare(file) for mention, file in subject.named_files.items()},
        _bare(subject.source),
        (subject.dialect, subject.interpolation, subject.function),
        subject.design,
    )
    display_from(files.subject, judgement.result)
    return judgement.result
