"""A dossier: verified bundles, held whole, under one signed document."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from envelope_cli.evidence import checksums, outline
from envelope_cli.evidence.bundle import RESULT
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.keys import Key
from envelope_cli.evidence.manifest import MANIFEST, new_manifest, read_json
from envelope_cli.evidence.objectives import assess
from envelope_cli.evidence.outline import Member
from envelope_cli.evidence.publish import publish
from envelope_cli.evidence.signature import fingerprint
from envelope_cli.evidence.title_page import TitlePage
from envelope_cli.report import templating
from envelope_cli.result import plain


def restated(folder: str) -> str:
    """The file that holds a bundle's result as it was derived when the dossier was bound, if that is not its own."""
    return f"results/{folder.removeprefix('bundles/')}.json"


def _members(files: checksums.Files) -> list[Member]:
    manifest = read_json(files[MANIFEST], MANIFEST)
    folders, objectives, names = manifest["bundles"], manifest.get("objectives", {}), manifest.get("names", {})
    results = [read_json(files.get(restated(folder)) or files[f"{folder}/{RESULT}"], RESULT) for folder in folders]
    uses = Counter(result["model"]["file"] for result in results)
    return [
        Member(
            folder=folder,
            label=file if uses[file] == 1 else f"{file} ({number})",
            result=result,
            manifest=read_json(files[f"{folder}/{MANIFEST}"], MANIFEST),
            fingerprint=fingerprint(checksums.signer(seal)),
            objectives=objectives.get(folder, []),
            is_restated=restated(folder) in files,
            name=names.get(folder, ""),
        )
        for number, (folder, result) in enumerate(zip(folders, results, strict=True), 1)
        for file in [result["model"]["file"]]
        for seal in [{name: files[f"{folder}/{name}"] for name in (checksums.SUMS, checksums.SIGNATURE)}]
    ]


def documents(files: checksums.Files) -> Mapping[str, bytes]:
    """The documents that follow from a dossier's other files. Earlier templates use `bundles` and `groups`."""
    members = _members(files)
    chapters = outline.chapters(members)
    checks = outline.checks(chapters)
    traces, limits = outline.traces(checks), outline.limit_traces(checks)
    return templating.documents(
        "dossier",
        checksums.within(files, "templates"),
        manifest=read_json(files[MANIFEST], MANIFEST),
        chapters=chapters,
        checks=checks,
        comparisons=outline.comparisons(checks),
        traces=traces,
        limit_traces=limits,
        requirements=outline.requirements(traces, limits),
        plots=checksums.plots(files),
        bundles=members,
        groups=outline.studies(members),
    )


def write_dossier(
    bundles: Sequence[tuple[checksums.Files, Judgement]],
    out: Path,
    key: Key,
    title_page: TitlePage | None = None,
    names: Sequence[str] = (),
) -> None:
    """Bind bundles that are known to be true, each given by its files and its judgement.

    `names`, if given, has a name for each bundle, or an empty one where the spec's name is to stand.
    """
    from envelope_cli.report.plots import comparison_plots

    files: dict[str, bytes] = {}
    judgements = {}
    for number, (held, judgement) in enumerate(bundles, 1):
        folder = f"bundles/{number}-{Path(judgement.result.model.file).stem}"
        files |= checksums.placed(folder, held)
        judgements[folder] = judgement
        if (result := judgement.result.to_json().encode()) != held[RESULT]:
            files[restated(folder)] = result
    files[MANIFEST] = new_manifest(
        "dossier",
        project=plain(title_page or TitlePage()),
        bundles=list(judgements),
        names={folder: name for folder, name in zip(judgements, names, strict=bool(names)) if name},
        objectives={folder: plain(assess(judgement)) for folder, judgement in judgements.items()},
    )
    files |= checksums.placed("templates", templating.installed())
    checks = outline.checks(outline.chapters(_members(files)))
    for number, group in enumerate(outline.comparisons(checks), 1):
        models = {f"{each.result['model']['file']} ({each.section})": judgements[each.folder] for each in group}
        files |= {f"plots/{name}-{number}.svg": plot for name, plot in comparison_plots(models).items()}
    publish(out, "dossier", checksums.sealed({**files, **documents(files)}, key))
