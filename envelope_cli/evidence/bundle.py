"""The evidence bundle for one model."""

import re
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from envelope_cli.errors import InputError, VerificationError
from envelope_cli.evidence import checksums
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.keys import Key
from envelope_cli.evidence.manifest import MANIFEST, Json, listed_inputs, new_manifest, read_json
from envelope_cli.evidence.publish import publish
from envelope_cli.evidence.subject import Mention, Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.report import templating

RESULT = "result.json"
SHIPPED = r"[A-Za-z][A-Za-z0-9_]*\.(c|h|mk)"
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


def as_written(files: checksums.Files) -> str:
    """A hash of the result and the certificates that the kernel derived it from.

    It tells a certificate that was damaged later from one that envcert has outgrown. No verdict rests on it.
    """
    derivation = {RESULT: checksums.required(files, RESULT), **checksums.within(files, "certificates")}
    return sha256(checksums.listing(derivation)).hexdigest()


_ROLES = ("spec", "model", "design", "data", "named")
_OPTIONS = ("interpolation", "function")  # of reading the model, which the manifest has only if they were given


def held_inputs(subject: Subject) -> tuple[checksums.Files, list[Json]]:
    """The files that a bundle holds, and a list of each one's role and all else that is needed to read it again."""
    data = zip(subject.reduced_data, subject.study.data_hashes, strict=True)
    options = {key: value for key in _OPTIONS if (value := getattr(subject, key))}
    inputs: list[tuple[SourceFile, Json]] = [
        (subject.study.source, {"role": "spec"}),
        (subject.source, {"role": "model", "dialect": subject.dialect, **options}),
        *((file, {"role": "design"}) for file in [subject.design] if file),
        *((file, {"role": "data", "original_sha256": original}) for file, original in data),
        *((file, {"role": "named", **mention._asdict()}) for mention, file in subject.named_files.items()),
    ]
    return {file.name: file.content for file, _ in inputs}, [{"file": file.name, **entry} for file, entry in inputs]


def input_reader(files: checksums.Files, manifest: Json) -> Callable[[], Subject]:
    """A function that reads a bundle's inputs again. A malformed list of them raises here, and not in it."""
    listed, replaces_data = listed_inputs(manifest)
    by_role: dict[str, list[tuple[SourceFile, Json]]] = {role: [] for role in _ROLES}
    for entry in listed:
        content = checksums.required(files, f"inputs/{entry['file']}")
        by_role[entry["role"]].append((SourceFile(str(entry["file"]), content), entry))
    if unused := checksums.within(files, "inputs").keys() - {entry["file"] for entry in listed}:
        raise VerificationError(f"inputs/{min(unused)} is not one of the inputs")
    ((spec, _),), ((model, reading),) = by_role["spec"], by_role["model"]
    dialect = None if reading["dialect"] is None else str(reading["dialect"])
    options = {key: str(reading[key]) for key in _OPTIONS if key in reading}
    designs: list[SourceFile | None] = [file for file, _ in by_role["design"]]
    (design,) = designs or [None]
    data = [file for file, _ in by_role["data"]]
    is_first = manifest["format"] == 1
    hashes = None if is_first else [bytes.fromhex(entry["original_sha256"]).hex() for _, entry in by_role["data"]]
    named = {Mention(*(str(entry[key]) for key in Mention._fields)): file for file, entry in by_role["named"]}

    def read() -> Subject:
        study = Study(
            spec, data, replaces_data=replaces_data, data_hashes=hashes, keeps_settings=not is_first, named_files=named
        )
        subject = study.subject(model, dialect, options.get("interpolation"), options.get("function"), design)
        if len(subject.named_files) != len(by_role["named"]):
            raise VerificationError(f"{MANIFEST} lists a file that neither the spec nor a model names")
        return subject

    return read


def held_certificates(files: checksums.Files) -> dict[str, str]:
    return {
        name.removesuffix(".json"): content.decode(errors="replace")
        for name, content in checksums.within(files, "certificates").items()
    }


def require_references_outside(subject: Subject, out: Path) -> None:
    """Replacing the bundle that holds a reference would put the new model in the old one's place."""
    for file in subject.named_files.values():
        if (path := Path(subject.names.typed[file.name])).resolve().is_relative_to(out.resolve()):
            message = f"the new bundle would replace this file; use a copy outside {out}, or choose another --out"
            raise InputError(message, str(path))


def require_checked_code(files: checksums.Files, judgement: Judgement) -> None:
    """Code to ship may stand only in a passing export, and must include the very files that were checked."""
    subject, shipped = judgement.subject, {name for name in files if re.fullmatch(SHIPPED, name)}
    if shipped and not (subject.design and judgement.result.verdict == "pass"):
        raise VerificationError(f"{min(shipped)} is code to ship, but this is no export that passes")
    headers = [file for mention, file in subject.named_files.items() if mention.named_by == subject.source.name]
    for file in (subject.source, *headers) if shipped else ():
        if files.get(file.name) != file.content:
            raise VerificationError(f"{file.name} is not the file that was checked, inputs/{file.name}")


def write_bundle(judgement: Judgement, out: Path, key: Key, shipped: Sequence[SourceFile] = ()) -> None:
    """Write and sign a bundle, whole or not at all. The code that is `shipped` stands beside the report."""
    require_references_outside(judgement.subject, out)
    publish(out, "bundle", checksums.sealed(unsigned_bundle(judgement, shipped), key))


def unsigned_bundle(judgement: Judgement, shipped: Sequence[SourceFile] = (), **recorded: object) -> checksums.Files:
    """All files of a bundle but the list of them and its signature. The manifest also gets the fields `recorded`."""
    from envelope_cli.report.plots import report_plots

    subject = judgement.subject
    inputs, listed = held_inputs(subject)
    files = {
        RESULT: judgement.result.to_json().encode(),
        **{file.name: file.content for file in shipped},
        **checksums.placed("inputs", inputs),
        **{f"certificates/{name}.json": text.encode() for name, text in judgement.certificates.items()},
        **checksums.placed("plots", report_plots(judgement)),
        **checksums.placed("templates", templating.installed()),
    }
    files[MANIFEST] = new_manifest(
        "bundle",
        inputs=listed,
        replaces_data=subject.study.replaces_data,
        typeset=typeset(subject),
        as_written=as_written(files),
        **recorded,
    )
    return {**files, **reports(files)}
