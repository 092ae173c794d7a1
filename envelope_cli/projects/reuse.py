"""When the bundle of an earlier run may stand for a check. A mistake here could give a false pass.

A bundle is reused only if all of these hold:

1. It is intact, and signed by the key in use. So it is this user's own record of what the kernel found.
2. Its manifest has the hash of the source of this envcert, and the versions of the libraries that verdicts rest on.
3. Its inputs are byte for byte those that were just read for the check, with the same names, roles and options. They
   are all that `verify` needs to derive a result, so the result depends on nothing else.
4. It has decided everything, or the search had the budget that it would have now.

No date, size or path of a file is looked at.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

from envelope_cli.errors import VerificationError
from envelope_cli.evidence import checksums
from envelope_cli.evidence.bundle import RESULT, held_inputs
from envelope_cli.evidence.keys import Key
from envelope_cli.evidence.manifest import MANIFEST, Json, installed_versions, read_manifest
from envelope_cli.evidence.subject import Subject
from envelope_cli.projects.stored_result import stored_result
from envelope_cli.records import record
from envelope_cli.report.wording import TEMPLATES
from envelope_cli.result import Finding, Result, plain


@record
class Budget:
    """The time limits that were asked for. With neither, the search does a fixed amount of work."""

    run: float | None
    check: float | None


@cache
def build() -> str:
    """A hash of envcert's source and templates, which tells apart two states of it that have one version number."""
    patterns = {Path(__file__).parents[1]: "*.py", Path(str(TEMPLATES)): "*.*"}
    found = {path.relative_to(root).as_posix(): path for root in patterns for path in root.rglob(patterns[root])}
    return sha256(checksums.listing({name: path.read_bytes() for name, path in found.items()})).hexdigest()


def conditions(budget: Budget) -> Json:
    """What a bundle's manifest must record for it to be reused."""
    return {"build": build(), "timeout": plain(budget)}


def inputs_hash(subject: Subject) -> str:
    return _inputs_hash(*held_inputs(subject), subject.study.replaces_data)


def held_inputs_hash(files: checksums.Files, manifest: Json) -> str:
    return _inputs_hash(checksums.within(files, "inputs"), manifest["inputs"], manifest["replaces_data"])


def _inputs_hash(files: checksums.Files, listed: Sequence[Json], replaces_data: bool) -> str:
    """A bundle holds only the used columns of the data, and `listed` has the hash of each whole file."""
    return sha256(json.dumps([checksums.listing(files).decode(), listed, replaces_data]).encode()).hexdigest()


def own_manifest(files: checksums.Files, key: Key) -> Json | None:
    """The manifest of a folder that is intact, and was signed by this key with the versions that are installed."""
    try:
        if checksums.signer(files) != key.public:
            return None
        checksums.require_unchanged(files, checksums.listed(files[checksums.SUMS], files))
        manifest = read_manifest(checksums.required(files, MANIFEST))
    except VerificationError:
        return None
    return manifest if manifest["versions"] == installed_versions() else None


class EarlierBundles:
    def __init__(self, folders: Iterable[checksums.Files], key: Key) -> None:
        self._by_inputs: dict[str, list[tuple[checksums.Files, Json]]] = defaultdict(list)
        for files in folders:
            manifest = own_manifest(files, key)
            if manifest and manifest["envcert"] == "bundle" and manifest.get("build") == build():
                self._by_inputs[held_inputs_hash(files, manifest)].append((files, manifest))

    def find(self, inputs: str, budget: Budget) -> tuple[checksums.Files, Result] | None:
        """A bundle that may stand for the check with this `inputs_hash`, and its result."""
        for files, manifest in self._by_inputs[inputs]:
            result = stored_result(files.get(RESULT, b""))
            if result is not None and not _may_improve(result, manifest.get("timeout") == plain(budget), budget):
                return files, result
        return None


def _findings(result: Result) -> Iterator[Finding]:
    yield from (result.defined, *result.locations.values(), *result.clauses, *result.measure_findings)


def wants_time(result: Result) -> bool:
    """Whether a time limit may have left something open."""
    return any(finding.cause in ("out_of_time", "measured_widely") for finding in _findings(result))


def _may_improve(result: Result, has_same_budget: bool, budget: Budget) -> bool:
    """Advisory clauses and measures count too. Free memory, and a check's share of the run's time, never repeat."""
    causes = {finding.cause for finding in _findings(result) if finding.verdict == "undecided"}
    if not has_same_budget:
        return bool(causes) or wants_time(result)
    return "out_of_memory" in causes or (budget.run is not None and wants_time(result))
