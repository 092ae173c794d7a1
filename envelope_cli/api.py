"""The Python interface. The command line adds only arguments and printing.

`check` is made of steps that serve any number of models, on disk or not:

    study = Study.read("spec.yaml")
    judgement = evaluate(study.subject(SourceFile("model.txt", b"2*x")))
    Destination.prepare("evidence/model").write(judgement)

What is slow to import is imported where it is used. `verify` loads the search only for evidence that this release
has outgrown.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Protocol, get_args

from envelope_cli.errors import InputError
from envelope_cli.evidence.default_place import default_folder as default_folder
from envelope_cli.evidence.judgement import Arithmetic, Judgement, judge
from envelope_cli.evidence.subject import FilePath, Subject
from envelope_cli.formula.source import SourceFile
from envelope_cli.objects.arguments import DataLike, ModelLike, SpecLike, read_arguments, require_known_rounding
from envelope_cli.parallel import Workers
from envelope_cli.progress import Progress as Progress
from envelope_cli.progress import within_step
from envelope_cli.records import record
from envelope_cli.result import Result
from envelope_cli.run import exclusive_run

if TYPE_CHECKING:
    from envelope_cli.evidence.keys import Key
    from envelope_cli.evidence.manifest import Kind
    from envelope_cli.evidence.recheck import Recheck
    from envelope_cli.evidence.title_page import TitlePage
    from envelope_cli.evidence.verification import CheckedBundle, Verification

# The search may use this share of the time that is left; the kernel's check and the bundle need the rest.
SEARCH_SHARE = 0.75


def deadline_after(timeout: float | None, start: float | None = None) -> float | None:
    """A time limit as a time on the clock of `time.monotonic`."""
    if timeout is None:
        return None
    if not 0 <= timeout < math.inf:
        raise InputError("it must be a number of seconds, such as 60", "--timeout")
    return (monotonic() if start is None else start) + timeout


def _search_seconds(deadline: float | None) -> float | None:
    return None if deadline is None else max(0.0, deadline - monotonic()) * SEARCH_SHARE


@exclusive_run()
def find_certificates(
    subject: Subject,
    *,
    seconds: float | None = None,
    workers: Workers | None = None,
    progress: Progress | None = None,
    effort: float = 1.0,
    only: Collection[str] | None = None,
    margins: bool = True,
) -> dict[str, str]:
    """The search alone. `effort` scales its budget, and `seconds` replaces it."""
    from envelope_cli.search.certify import certify

    with subject.names.as_typed():
        return certify(
            subject.envelope,
            subject.samples,
            timeout=seconds,
            workers=workers,
            progress=progress,
            effort=effort,
            only=only,
            margins=margins,
        )


@exclusive_run()
def evaluate(
    subject: Subject,
    *,
    deadline: float | None = None,
    workers: Workers | None = None,
    progress: Progress | None = None,
    effort: float = 1.0,
    margins: bool = True,
) -> Judgement:
    """Search for certificates, and have the kernel judge them. Without `margins`, their lower ends stay at 0."""
    seconds = _search_seconds(deadline)
    certificates = find_certificates(
        subject, seconds=seconds, workers=workers, progress=progress, effort=effort, margins=margins
    )
    return judge(subject, certificates, workers=workers, progress=progress)


def _recheck(
    arithmetic: Arithmetic, workers: Workers | None, timeout: float | None, progress: Progress | None
) -> Recheck:
    from envelope_cli.evidence.recheck import Recheck

    deadline = deadline_after(timeout)

    def search(subject: Subject, names: Collection[str]) -> dict[str, str]:
        return find_certificates(subject, seconds=_search_seconds(deadline), workers=workers, only=names)

    return Recheck(search, arithmetic, workers, progress)


@record
class Destination:
    """Where signed evidence goes, and the key that signs it."""

    folder: Path
    key: Key
    shipped: tuple[SourceFile, ...] = ()  # code that goes beside a bundle's report

    @classmethod
    def prepare(cls, folder: FilePath, key: FilePath | None = None, kind: Kind = "bundle") -> Destination:
        """Call this before the work, so that an unusable folder, key or date costs no time."""
        from envelope_cli.evidence import keys, manifest, publish

        manifest.created()
        publish.require_usable(Path(folder), kind)
        return cls(Path(folder), keys.signing_key(key))

    @exclusive_run()
    def write(self, judgement: Judgement) -> None:
        from envelope_cli.evidence.bundle import write_bundle

        write_bundle(judgement, self.folder, self.key, self.shipped)

    @exclusive_run()
    def bind(
        self,
        bundles: Sequence[FilePath],
        signers: FilePath | None = None,
        workers: Workers | None = None,
        timeout: float | None = None,
        title_page: TitlePage | None = None,
        progress: Progress | None = None,
    ) -> list[CheckedBundle]:
        """Verify bundles, and write them as a dossier. Without `signers`, the local key and this one are trusted."""
        from envelope_cli.evidence.dossier import write_dossier
        from envelope_cli.evidence.signers import Trust
        from envelope_cli.evidence.verification import verify_folder

        if not bundles:
            raise InputError("a dossier needs at least one bundle")
        trust, recheck = Trust.of(signers, self.key), _recheck("binary64", workers, timeout, progress)
        checked: list[CheckedBundle] = []
        for done, path in enumerate(map(Path, bundles)):
            checked += verify_folder(path, trust, recheck.of_step(done, len(bundles), path.name)).bundles
        within_step(progress, len(bundles), len(bundles), "writing the dossier")
        distinct = list({each.files["SHA256SUMS"]: each for each in checked}.values())
        write_dossier([(each.files, each.judgement) for each in distinct], self.folder, self.key, title_page)
        return distinct


class Frontend(Protocol):
    """What the command line adds to `check`."""

    started: float  # when the time limit began, on the clock of `time.monotonic`

    def folder(self, subject: Subject) -> FilePath | None:
        """Where the bundle is to go, if anywhere. This is asked before the search."""

    def conclude(self, judgement: Judgement, destination: Destination | None) -> None:
        """Show the result, and write the bundle."""


@exclusive_run()
def check(
    spec: SpecLike,
    model: ModelLike,
    *,
    data: DataLike = (),
    dialect: str | None = None,
    interpolation: str | None = None,
    function: str | None = None,
    out: FilePath | None = None,
    key: FilePath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    frontend: Frontend | None = None,
) -> Result:
    """Measure a model's accuracy and decide every clause of a spec. With `out`, also write a signed bundle there.

    Each argument may be a path. The spec may also be a dict, the data a data frame, and the model formula text, a sympy
    expression, an onnx.ModelProto or a fitted scikit-learn regressor.
    Raises InputError for a mistake in the files or arguments.
    """
    deadline = deadline_after(timeout, frontend.started if frontend else None)
    subject, _ = read_arguments(spec, model, data, dialect, interpolation, function)
    require_known_rounding(model, subject)
    folder = frontend.folder(subject) if frontend else out
    if folder is not None:
        from envelope_cli.evidence.bundle import require_references_outside

        require_references_outside(subject, Path(folder))
    destination = None if folder is None else Destination.prepare(folder, key)
    with Workers(jobs, scheduler) as workers:
        judgement = evaluate(subject, deadline=deadline, workers=workers, progress=progress)
    return _conclude(judgement, destination, frontend)


def _conclude(judgement: Judgement, destination: Destination | None, frontend: Frontend | None) -> Result:
    if frontend:
        frontend.conclude(judgement, destination)
        return judgement.result
    from envelope_cli.evidence.display import make_displayable

    if destination:
        destination.write(judgement)
    return make_displayable(judgement)


@exclusive_run()
def export(
    spec: SpecLike,
    model: ModelLike,
    out: FilePath,
    *,
    name: str | None = None,
    implementation: str | None = None,
    domain_test: bool = True,
    data: DataLike = (),
    dialect: str | None = None,
    interpolation: str | None = None,
    function: str | None = None,
    key: FilePath | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    frontend: Frontend | None = None,
) -> Result:
    """Write a model as C99, read that back, and `check` it. The signed bundle in `out` has the code only for a pass.

    Raises InputError for a mistake in the files or arguments, and for what cannot be written as C.
    """
    from envelope_cli.codegen.delivery import Delivery
    from envelope_cli.evidence.bundle import require_references_outside

    deadline = deadline_after(timeout, frontend.started if frontend else None)
    design, source = read_arguments(spec, model, data, dialect, interpolation, function)
    if frontend:
        frontend.folder(design)
    require_references_outside(design, Path(out))
    delivery = Delivery(design, source, name, implementation, domain_test=domain_test)
    destination = Destination.prepare(out, key)
    with Workers(jobs, scheduler) as workers:
        subject = delivery.subject
        if delivery.widens_definedness:
            found = find_certificates(design, seconds=_search_seconds(deadline), workers=workers, only=["defined"])
            subject = subject if judge(design, found, workers=workers).result.defined.verdict == "proved" else design
        judgement = evaluate(subject, deadline=deadline, workers=workers, progress=progress)
    shipped = delivery.files() if judgement.result.verdict == "pass" and subject is not design else ()
    return _conclude(judgement, replace(destination, shipped=shipped), frontend)


@exclusive_run()
def verify(
    bundle: FilePath,
    *,
    signers: FilePath | None = None,
    arithmetic: Arithmetic = "binary64",
    jobs: int | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Check a bundle's or dossier's signature and hashes, and derive its results again from the certificates.

    Where envcert has outgrown those, the stored verdicts are proved afresh, and `timeout` replaces the search's budget.
    Raises VerificationError unless it is intact, true, and signed by a key in `signers` or else by the local key.
    """
    from envelope_cli.evidence.signers import Trust
    from envelope_cli.evidence.verification import verify_folder

    if arithmetic not in get_args(Arithmetic):
        raise InputError(f"the arithmetic is binary64 or arb, not {arithmetic}")
    with Workers(jobs) as workers:
        return verify_folder(Path(bundle), Trust.of(signers), _recheck(arithmetic, workers, timeout, progress))


@exclusive_run()
def dossier(
    bundles: Sequence[FilePath],
    out: FilePath,
    *,
    signers: FilePath | None = None,
    key: FilePath | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    title: str | None = None,
    document: str | None = None,
    revision: str | None = None,
    applicant: str | None = None,
    progress: Progress | None = None,
) -> tuple[Result, ...]:
    """Verify bundles and bind them into one signed dossier. Returns their results."""
    from envelope_cli.evidence.title_page import TitlePage

    title_page = TitlePage.of(title=title, document=document, revision=revision, applicant=applicant)
    with Workers(jobs) as workers:
        destination = Destination.prepare(out, key, "dossier")
        checked = destination.bind(bundles, signers, workers, timeout, title_page, progress)
    return tuple(each.judgement.result for each in checked)
