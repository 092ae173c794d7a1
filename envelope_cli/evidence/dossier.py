"""A dossier: verified bundles, held whole, under one signed document that compares them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from envelope_cli.evidence import checksums
from envelope_cli.evidence.bundle import RESULT
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.keys import Key
from envelope_cli.evidence.manifest import MANIFEST, Json, listed_inputs, new_manifest, read_json
from envelope_cli.evidence.objectives import assess
from envelope_cli.evidence.publish import publish
from envelope_cli.evidence.signature import fingerprint
from envelope_cli.evidence.title_page import TitlePage
from envelope_cli.records import record
from envelope_cli.report import templating
from envelope_cli.result import plain


@record
class Member:
    """What the document knows of one bundle."""

    folder: str
    label: str
    result: Json
    manifest: Json
    fingerprint: str
    objectives: list[Json]  # none in format 1, whose templates judge them
    is_restated: bool  # whether `result` was derived on binding, and is not the bundle's own


def restated(folder: str) -> str:
    """The file that holds a bundle's result as it was derived when the dossier was bound, if that is not its own."""
    return f"results/{folder.removeprefix('bundles/')}.json"


def _members(files: checksums.Files) -> list[Member]:
    manifest = read_json(files[MANIFEST], MANIFEST)
    folders, objectives = manifest["bundles"], manifest.get("objectives", {})
    results = [read_json(files.get(restated(folder)) or files[f"{folder}/{RESULT}"], RESULT) for folder in folders]
    uses = Counter(result["model"]["file"] for result in results)
    members = []
    for number, (folder, result) in enumerate(zip(folders, results, strict=True), 1):
        inner, name = checksums.within(files, folder), result["model"]["file"]
        key = fingerprint(checksums.signer(inner))
        label = name if uses[name] == 1 else f"{name} ({number})"
        own = read_json(inner[MANIFEST], MANIFEST)
        members.append(Member(folder, label, result, own, key, objectives.get(folder, []), restated(folder) in files))
    return members


def _groups(members: Sequence[Member]) -> list[list[Member]]:
    """Models are compared where they were checked against the same spec, references and data."""
    groups: dict[tuple[object, ...], list[Member]] = {}
    for member in members:
        result = member.result
        named = [file for file in result.get("files", ()) if file["named_by"] != result["model"]["file"]]
        hashes = [file["sha256"] for file in (result["spec"], *result["data"], *named)]
        groups.setdefault((*hashes, listed_inputs(member.manifest)[1]), []).append(member)
    return list(groups.values())


def documents(files: checksums.Files) -> Mapping[str, bytes]:
    """The documents that follow from a dossier's other files."""
    members = _members(files)
    return templating.documents(
        "dossier",
        checksums.within(files, "templates"),
        manifest=read_json(files[MANIFEST], MANIFEST),
        bundles=members,
        groups=_groups(members),
        plots=checksums.plots(files),
    )


def write_dossier(
    bundles: Sequence[tuple[checksums.Files, Judgement]], out: Path, key: Key, title_page: TitlePage | None = None
) -> None:
    """Bind bundles that have been verified, each given by its files and its re-checked judgement."""
    from envelope_cli.report.plots import comparison_plots

    files: dict[str, bytes] = {}
    judgements = {}
    for number, (held, judgement) in enumerate(bundles, 1):
        folder = f"bundles/{number}-{Path(judgement.result.model.file).stem}"
        files |= checksums.placed(folder, held)
        judgements[folder] = judgement
        if (result := judgement.result.to_json().encode()) != held[RESULT]:
            files[restated(folder)] = result
    objectives = {folder: plain(assess(judgement)) for folder, judgement in judgements.items()}
    project = plain(title_page or TitlePage())
    files[MANIFEST] = new_manifest("dossier", project=project, bundles=list(judgements), objectives=objectives)
    files |= checksums.placed("templates", templating.installed())
    for number, group in enumerate(_groups(_members(files)), 1):
        plots = comparison_plots({member.label: judgements[member.folder] for member in group})
        files |= {f"plots/{name}-{number}.svg": plot for name, plot in plots.items()}
    publish(out, "dossier", checksums.sealed({**files, **documents(files)}, key))
