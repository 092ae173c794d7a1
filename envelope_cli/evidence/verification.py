"""Check a bundle or dossier as one who trusts neither its author nor the search. Any fault raises VerificationError."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from envelope_cli.errors import InputError, MissingExtra, VerificationError
from envelope_cli.evidence import bundle, checksums, dossier, editions, recheck
from envelope_cli.evidence.comparison import require_all_fields
from envelope_cli.evidence.display import display_from
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.manifest import FORMAT, MANIFEST, Json, Kind, read_json, read_manifest
from envelope_cli.evidence.objectives import assess
from envelope_cli.evidence.recheck import Recheck
from envelope_cli.evidence.signature import fingerprint
from envelope_cli.evidence.signers import Trust
from envelope_cli.evidence.title_page import TitlePage
from envelope_cli.formula.wording import shorten
from envelope_cli.guards import changes_since, read_with_doubts
from envelope_cli.records import record
from envelope_cli.report.wording import worded
from envelope_cli.result import Result, Verdict, overall, plain

_COMMON = rf"{checksums.SUMS}|{checksums.SIGNATURE}|{MANIFEST}|plots/[\w-]+\.svg|templates/[^/]+"
_LAYOUT: dict[Kind, str] = {
    "bundle": rf"{_COMMON}|{bundle.RESULT}|report\.(md|html)|inputs/[^/]+|certificates/[^/]+\.json"
    rf"|{bundle.SHIPPED}",
    "dossier": rf"{_COMMON}|dossier\.(md|html)|bundles/[^/]+/.+|results/[^/]+\.json",
}


@record
class CheckedBundle:
    files: checksums.Files = field(repr=False)
    judgement: Judgement = field(repr=False)  # as derived again
    format: int
    version: str  # of the envcert that wrote it
    is_exact: bool = True  # whether the stored result is the derived one; if not, its verdicts and numbers are true
    proved_afresh: bool = False  # in place of by its own certificates
    reworded: tuple[str, ...] = ()  # the descriptions that an earlier release gave otherwise
    doubts: tuple[str, ...] = ()  # for which a new check of its inputs is refused; they are among the result's warnings
    changes: tuple[str, ...] = ()  # what its release read otherwise, likewise; the verdicts hold as this one reads it


@record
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
    def doubts(self) -> tuple[str, ...]:
        return tuple(doubt for each in self.bundles for doubt in each.doubts)

    @property
    def verdict(self) -> Verdict:
        """For a gate, which reads no warning. So a pass that rests on a doubt is undecided here."""
        verdict = overall(result.verdict for result in self.results)
        return "undecided" if verdict == "pass" and self.doubts else verdict

    def _repr_html_(self) -> str:
        signer = f"<p>This {self.kind} is verified. Signed by {escape(self.signer)}, {escape(self.fingerprint)}.</p>"
        return signer + "".join(result._repr_html_() or "" for result in self.results)


def verify_folder(folder: Path, trust: Trust, check: Recheck) -> Verification:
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
            bundles: Sequence[CheckedBundle] = [_check_bundle(files, manifest, check)]
        else:
            bundles = _check_dossier(files, manifest, check)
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
    except (*recheck.MALFORMED, TemplateError) as error:
        raise VerificationError(f"{what} is malformed or incomplete ({shorten(str(error))})") from None


def _intact(files: checksums.Files) -> Json:
    """The manifest of a folder whose files are those listed, and belong there."""
    checksums.require_unchanged(files, checksums.listed(checksums.required(files, checksums.SUMS), files))
    manifest = read_manifest(checksums.required(files, MANIFEST))
    for name in files:
        if not re.fullmatch(_LAYOUT[manifest["envcert"]], name):
            raise VerificationError(f"{name} is no part of a {manifest['envcert']}")
    return manifest


def _is_earlier(files: checksums.Files, manifest: Json) -> bool:
    """Whether an earlier release wrote the folder. Call this before any of its templates is run."""
    earlier = editions.is_earlier(checksums.within(files, "templates"), manifest["versions"]["envcert"])
    if manifest["format"] != FORMAT and not earlier:
        raise VerificationError(f"no release with its version and templates wrote format {manifest['format']}")
    return earlier


def _check_bundle(files: checksums.Files, manifest: Json, check: Recheck) -> CheckedBundle:
    """An earlier release's inputs may be older than a guard. Each doubt is derived here, so no author can hide one."""
    if not _is_earlier(files, manifest):
        return _derive_again(files, manifest, check, earlier=False)
    version = manifest["versions"]["envcert"]
    with changes_since(version) as changes:
        try:
            checked, doubts = read_with_doubts(lambda: _derive_again(files, manifest, check, earlier=True))
        except (VerificationError, InputError) as error:
            causes = [*changes, *(f"It is assumed that {each}." for each in getattr(error, "__notes__", ()))]
            if isinstance(error, MissingExtra) or not causes:
                raise
            raise VerificationError(" ".join([f"{error}.", *causes])) from None
    result = replace(checked.judgement.result, warnings=(*doubts, *changes, *checked.judgement.result.warnings))
    display_from(bundle.input_reader(files, manifest), result)
    return replace(checked, judgement=replace(checked.judgement, result=result), doubts=doubts, changes=tuple(changes))


def _derive_again(files: checksums.Files, manifest: Json, check: Recheck, earlier: bool) -> CheckedBundle:
    stored = read_json(checksums.required(files, bundle.RESULT), bundle.RESULT)
    with _well_formed(MANIFEST):
        read_inputs = bundle.input_reader(files, manifest)
    subject = read_inputs()
    certificates = bundle.held_certificates(files)
    recheck.require_no_other_certificates(subject, certificates)
    hints = certificates if manifest["format"] == FORMAT else {}
    checked = CheckedBundle(files, check.judge(subject, hints), manifest["format"], manifest["versions"]["envcert"])
    with _well_formed(f"{bundle.RESULT} or {MANIFEST}"):
        if manifest["format"] > 1:
            if manifest["as_written"] != bundle.as_written(files):
                check.require_as_derived(stored, checked.judgement)
            _require_words(stored, files)
        if manifest["format"] < FORMAT or recheck.lost_verdicts(stored, plain(checked.judgement.result)):
            checked = replace(checked, judgement=check.prove_afresh(stored, subject, hints), proved_afresh=True)
        checked = _require_true(stored, checked, check, earlier)
        checked = _require_description("typeset", manifest["typeset"], bundle.typeset(subject), checked, earlier)
        _require_documents(files, bundle.reports(files))
    bundle.require_checked_code(files, checked.judgement)
    display_from(read_inputs, checked.judgement.result)
    return checked


def _require_words(stored: Json, files: checksums.Files) -> None:
    """A result's words must follow from its data, by the folder's own templates."""
    recheck.require_equal(stored, worded(stored, checksums.within(files, "templates")))


def _require_true(stored: Json, checked: CheckedBundle, check: Recheck, earlier: bool) -> CheckedBundle:
    if not earlier:
        require_all_fields(stored, checked.judgement.result)
    if recheck.is_exact(stored, checked.judgement):
        return checked
    reworded = check.require_true(stored, checked.judgement, earlier=earlier)
    return replace(checked, is_exact=False, reworded=tuple(dict.fromkeys((*checked.reworded, *reworded))))


def _require_description(key: str, stored: Any, derived: Any, checked: CheckedBundle, earlier: bool) -> CheckedBundle:
    """A field of the manifest that the code derives, so that an earlier release may give it otherwise."""
    if not earlier:
        recheck.require_equal({key: stored}, {key: derived})
    return checked if stored == derived else replace(checked, is_exact=False, reworded=(*checked.reworded, key))


def _check_dossier(files: checksums.Files, manifest: Json, check: Recheck) -> list[CheckedBundle]:
    earlier = _is_earlier(files, manifest)
    with _well_formed(MANIFEST):
        if "project" in manifest:
            recheck.require_equal(
                {"project": manifest["project"]}, {"project": plain(TitlePage.of(**manifest["project"]))}
            )
        folders = list(manifest["bundles"])
        held = {"/".join(name.split("/")[:2]) for name in files if name.startswith("bundles/")}
        if not folders or sorted(folders) != sorted(held):
            raise VerificationError(f"{MANIFEST} does not list the bundles that are here")
        if not all(folder in held and isinstance(name, str) for folder, name in manifest.get("names", {}).items()):
            raise VerificationError(f"{MANIFEST} has a name that is no text, or is of no bundle")
    if unused := {name for name in files if name.startswith("results/")} - set(map(dossier.restated, folders)):
        raise VerificationError(f"{min(unused)} is no part of this dossier")
    bundles = [
        _check_member(files, manifest, folder, check.of_step(done, len(folders), folder), earlier)
        for done, folder in enumerate(folders)
    ]
    with _well_formed(MANIFEST):
        _require_documents(files, dossier.documents(files))
    return bundles


def _check_member(files: checksums.Files, manifest: Json, folder: str, check: Recheck, earlier: bool) -> CheckedBundle:
    """A bundle, and what the dossier says of it. The dossier's signature covers it, so its own need only be genuine."""
    with _inside(folder):
        inner = checksums.within(files, folder)
        checksums.signer(inner)
        checked = _check_bundle(inner, _intact(inner), check)
    if (name := dossier.restated(folder)) in files:
        with _inside(name), _well_formed("it"):
            stored = read_json(files[name], name)
            _require_words(stored, files)
            for difference, _ in recheck.lost_verdicts(read_json(inner[bundle.RESULT], bundle.RESULT), stored):
                raise VerificationError(f"its {difference.name} is not that of the bundle")
            checked = _require_true(stored, checked, check, earlier)
    elif (checked.doubts or checked.changes) and not earlier:
        raise VerificationError(f"{name} is missing, so the dossier leaves out the warnings about {folder}")
    elif not earlier and _is_earlier(inner, read_manifest(inner[MANIFEST])):
        # The document shows the bundle's own result, so that gets no leeway for its age.
        with _inside(folder), _well_formed(bundle.RESULT):
            checked = _require_true(read_json(inner[bundle.RESULT], bundle.RESULT), checked, check, earlier=False)
    if manifest["format"] == 1:
        return checked
    derived = plain(assess(checked.judgement))
    with _well_formed(MANIFEST):
        return _require_description("objectives", manifest["objectives"][folder], derived, checked, earlier)


def _require_documents(files: checksums.Files, expected: Mapping[str, bytes]) -> None:
    for name, content in expected.items():
        lines = zip_longest(checksums.required(files, name).split(b"\n"), content.split(b"\n"))
        for number, (found, due) in enumerate(lines, 1):
            if found != due:
                text = shorten(re.sub("<[^<>]*>", " ", (due or b"").decode()))
                hint = f"; it should read: {text}" if text else ""
                raise VerificationError(f"line {number} of {name} does not follow from the re-checked result{hint}")
    for name in checksums.placed("plots", checksums.within(files, "plots")):
        if not any(f"]({name})".encode() in content for content in expected.values()):
            raise VerificationError(f"{name} is no part of the documents")
