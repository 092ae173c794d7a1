"""Check a bundle or dossier as one who trusts neither its author nor the search. Any fault raises VerificationError."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from jinja2 import TemplateError

from envelope_cli.errors import InputError, MissingExtra, VerificationError
from envelope_cli.evidence import bundle, checksums, dossier, editions
from envelope_cli.evidence.agreement import Agreement
from envelope_cli.evidence.judgement import Arithmetic, Judgement, judge
from envelope_cli.evidence.manifest import MANIFEST, Json, Kind, read_json, read_manifest
from envelope_cli.evidence.signature import fingerprint
from envelope_cli.evidence.signers import Trust
from envelope_cli.evidence.subject import Study, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import shorten
from envelope_cli.kernel.clauses.context import ProofContext
from envelope_cli.kernel.clauses.obligations import obligations
from envelope_cli.parallel import Workers
from envelope_cli.result import Result, Verdict, overall

_COMMON = rf"{checksums.SUMS}|{checksums.SIGNATURE}|{MANIFEST}|plots/[\w-]+\.svg|templates/[^/]+"
_LAYOUT: dict[Kind, str] = {
    "bundle": rf"{_COMMON}|{bundle.RESULT}|report\.(md|html)|inputs/[^/]+|certificates/[^/]+\.json",
    "dossier": rf"{_COMMON}|dossier\.(md|html)|bundles/[^/]+/.+",
}


@dataclass(frozen=True)
class CheckedBundle:
    files: checksums.Files
    judgement: Judgement  # as derived again
    reworded: tuple[str, ...]  # the fields that an earlier release worded otherwise


@dataclass(frozen=True)
class Verification:
    """A bundle or dossier that is intact, trusted and true. Its verdicts may still be failures."""

    kind: Kind
    signer: str
    fingerprint: str
    bundles: tuple[CheckedBundle, ...]

    @property
    def results(self) -> tuple[Result, ...]:
        return tuple(each.judgement.result for each in self.bundles)

    @property
    def verdict(self) -> Verdict:
        return overall(result.verdict for result in self.results)


def verify_folder(
    folder: Path, trust: Trust, arithmetic: Arithmetic = "binary64", workers: Workers | None = None
) -> Verification:
    if not folder.is_dir():
        raise InputError("this is not a folder; name the folder of a bundle or dossier", str(folder))
    with _inside(str(folder)):
        if not (folder / checksums.SUMS).exists():
            raise VerificationError(
                f"{checksums.SUMS} is missing; name the folder that holds report.html or dossier.html"
            )
        # Nothing else is read until the signature is known to be a trusted one.
        sizes = checksums.scan(folder)
        files = checksums.read(folder, sizes, [checksums.SUMS, checksums.SIGNATURE])
        public = checksums.signer(files)
    with _inside(str(folder), passing=InputError):
        signer = trust.name(public)
    with _inside(str(folder)):
        files |= checksums.read(folder, sizes, checksums.listed(files[checksums.SUMS], sizes).keys() - files.keys())
        manifest = _intact(files)
        if manifest["envcert"] == "bundle":
            bundles: Sequence[CheckedBundle] = [_check_bundle(files, manifest, arithmetic, workers)]
        else:
            bundles = _check_dossier(files, manifest, arithmetic, workers)
    return Verification(manifest["envcert"], signer, fingerprint(public), tuple(bundles))


@contextmanager
def _inside(place: str, passing: type[InputError] = MissingExtra) -> Iterator[None]:
    """Name the place of a refusal. A mistake in an input is one too, unless it is of the `passing` kind."""
    try:
        yield
    except passing:
        raise
    except (VerificationError, InputError) as error:
        raise VerificationError(f"{place}: {error}") from None
    except OSError as error:
        raise VerificationError(f"{place}: cannot read {error.filename} ({error.strerror})") from None


@contextmanager
def _well_formed(what: str) -> Iterator[None]:
    """Around code that takes the shape of untrusted JSON for granted."""
    try:
        yield
    except (
        LookupError,
        TypeError,
        ValueError,
        ArithmeticError,
        AttributeError,
        RecursionError,
        TemplateError,
    ) as error:
        raise VerificationError(f"{what} is malformed or incomplete ({shorten(str(error))})") from None


def _file(files: checksums.Files, name: str) -> bytes:
    if name not in files:
        raise VerificationError(f"{name} is missing")
    return files[name]


def _intact(files: checksums.Files) -> Json:
    """The manifest of a folder whose files are those listed, and belong there."""
    checksums.require_unchanged(files, checksums.listed(_file(files, checksums.SUMS), files))
    manifest = read_manifest(_file(files, MANIFEST))
    for name in files:
        if not re.fullmatch(_LAYOUT[manifest["envcert"]], name):
            raise VerificationError(f"{name} is no part of a {manifest['envcert']}")
    return manifest


def _subject(files: checksums.Files, manifest: Json) -> Subject:
    with _well_formed(MANIFEST):
        inputs = manifest["inputs"]
        names = [inputs["spec"], inputs["model"], *inputs["data"]]
        spec, model, *data = (SourceFile(name + "", _file(files, f"inputs/{name}")) for name in names)
        replaces_data, dialect = inputs["replaces_data"] is True, inputs["dialect"]
        if unused := checksums.within(files, "inputs").keys() - names:
            raise VerificationError(f"inputs/{min(unused)} is not one of the inputs")
    return Study(spec, data, replaces_data=replaces_data).subject(model, None if dialect is None else str(dialect))


def _check_bundle(
    files: checksums.Files, manifest: Json, arithmetic: Arithmetic, workers: Workers | None
) -> CheckedBundle:
    stored = read_json(_file(files, bundle.RESULT), bundle.RESULT)
    subject = _subject(files, manifest)
    certificates = {
        name.removesuffix(".json"): content.decode(errors="replace")
        for name, content in checksums.within(files, "certificates").items()
    }
    due = {obligation.name for obligation in obligations(ProofContext(subject.envelope, subject.samples))}
    if unused := certificates.keys() - due:
        raise VerificationError(f"certificates/{min(unused)}.json is no certificate of this spec")
    judgement = judge(subject, certificates, arithmetic, workers)
    with _well_formed(f"{bundle.RESULT} or {MANIFEST}"):
        reworded = _require_result(stored, manifest, judgement)
        _require_documents(files, bundle.reports(files))
    return CheckedBundle(files, judgement, reworded)


def _require_result(stored: Json, manifest: Json, judgement: Judgement) -> tuple[str, ...]:
    """Returns the fields that an earlier release worded otherwise."""
    spec, subject, build = judgement.result.spec, judgement.subject, manifest["build"]
    names = frozenset([*(each.name for each in spec.inputs), spec.output.name, *spec.definitions])
    earlier = build != editions.build() and build in editions.released()
    agreement = Agreement(not earlier, names, subject.study.source.text)
    try:
        agreement.require(stored, json.loads(judgement.result.to_json()))
        agreement.require({"typeset": manifest["typeset"]}, {"typeset": bundle.typeset(subject)})
    except VerificationError as error:
        if earlier or build == editions.build():
            raise
        maker = f"envcert {manifest['versions']['envcert']}, build {build}"
        hint = f"It claims to come from {maker}, which this one does not know; if so, verify it with that"
        raise VerificationError(f"{error}. {hint}") from None
    return tuple(agreement.reworded)


def _check_dossier(
    files: checksums.Files, manifest: Json, arithmetic: Arithmetic, workers: Workers | None
) -> list[CheckedBundle]:
    """The dossier's signature covers its bundles, so theirs need only be genuine."""
    checked = []
    with _well_formed(MANIFEST):
        folders = list(manifest["bundles"])
        held = {"/".join(name.split("/")[:2]) for name in files if name.startswith("bundles/")}
        if not folders or sorted(folders) != sorted(held):
            raise VerificationError(f"{MANIFEST} does not list the bundles that are here")
    for folder in folders:
        with _inside(folder):
            inner = checksums.within(files, folder)
            checksums.signer(inner)
            checked.append(_check_bundle(inner, _intact(inner), arithmetic, workers))
    with _well_formed(MANIFEST):
        _require_documents(files, dossier.documents(files))
    return checked


def _require_documents(files: checksums.Files, expected: Mapping[str, bytes]) -> None:
    for name, content in expected.items():
        lines = zip_longest(_file(files, name).split(b"\n"), content.split(b"\n"))
        for number, (found, due) in enumerate(lines, 1):
            if found != due:
                text = shorten(re.sub("<[^<>]*>", " ", (due or b"").decode()))
                hint = f"; it should read: {text}" if text else ""
                raise VerificationError(f"line {number} of {name} does not follow from the re-checked result{hint}")
    for name in checksums.placed("plots", checksums.within(files, "plots")):
        if not any(f"]({name})".encode() in content for content in expected.values()):
            raise VerificationError(f"{name} is no part of the documents")
