"""The evidence bundle for one model."""

from collections.abc import Mapping
from pathlib import Path

from envelope_cli.evidence import checksums, editions
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.keys import Key
from envelope_cli.evidence.manifest import MANIFEST, new_manifest, read_json
from envelope_cli.evidence.publish import publish
from envelope_cli.evidence.subject import Subject
from envelope_cli.report import templating

RESULT = "result.json"
# A longer formula is shown as text.
MAX_TYPESET_CHARACTERS = 4000


def typeset(subject: Subject) -> list[str]:
    return list(subject.model.mathml) if sum(map(len, subject.model.lines)) <= MAX_TYPESET_CHARACTERS else []


def reports(files: checksums.Files) -> Mapping[str, bytes]:
    """The reports that follow from a bundle's other files."""
    return templating.documents(
        "report",
        checksums.within(files, "templates"),
        result=read_json(files[RESULT], RESULT),
        manifest=read_json(files[MANIFEST], MANIFEST),
        plots=checksums.plots(files),
    )


def write_bundle(judgement: Judgement, out: Path, key: Key) -> None:
    """Write and sign a bundle, whole or not at all."""
    from envelope_cli.report.plots import report_plots

    subject, study = judgement.subject, judgement.subject.study
    inputs = {
        "spec": study.source.name,
        "model": subject.source.name,
        "dialect": subject.dialect,
        "data": [file.name for file in study.data],
        "replaces_data": study.replaces_data,
    }
    files = {
        MANIFEST: new_manifest("bundle", inputs=inputs, typeset=typeset(subject)),
        RESULT: judgement.result.to_json().encode(),
        **{f"inputs/{file.name}": file.content for file in subject.files},
        **{f"certificates/{name}.json": text.encode() for name, text in judgement.certificates.items()},
        **checksums.placed("plots", report_plots(judgement)),
        **checksums.placed("templates", editions.installed()),
    }
    publish(out, "bundle", checksums.sealed({**files, **reports(files)}, key))
