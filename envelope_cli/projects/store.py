"""A project's evidence on disk: the dossier, and beside it the bundles that are finished but not yet bound."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from envelope_cli.api import Destination
from envelope_cli.errors import InputError, VerificationError
from envelope_cli.evidence import checksums
from envelope_cli.evidence.dossier import write_dossier
from envelope_cli.evidence.judgement import Judgement
from envelope_cli.evidence.publish import discard, publish
from envelope_cli.evidence.title_page import TitlePage
from envelope_cli.projects.reuse import own_manifest
from envelope_cli.report import templating
from envelope_cli.result import plain

_DIGITS = 32  # of the hash of its inputs, which names an unbound bundle
_NAME = "[0-9a-f]" * _DIGITS


class Store:
    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self._dossier_folder = destination.folder.resolve()
        self.unbound_folder = self._dossier_folder.with_name(f".{self._dossier_folder.name[:100]}.unbound")

    def require_outside(self, paths: Iterable[str]) -> None:
        """Refuse an input that the new dossier would remove."""
        for path in paths:
            if {self._dossier_folder, self.unbound_folder} & set(Path(path).resolve().parents):
                remedy = f"use a copy outside {self.destination.folder}, or choose another --out"
                raise InputError(f"the new dossier would replace this file; {remedy}", path)

    def unbound(self) -> list[Path]:
        return sorted(self.unbound_folder.glob(_NAME))

    @cached_property
    def _dossier(self) -> checksums.Files:
        return _contents(self._dossier_folder)

    def bundles(self) -> Iterator[checksums.Files]:
        """The files of each bundle that an earlier run may have left, the latest first. Nothing is verified yet."""
        yield from map(_contents, self.unbound())
        bound: dict[str, dict[str, bytes]] = defaultdict(dict)
        for name, content in checksums.within(self._dossier, "bundles").items():
            folder, _, inner = name.partition("/")
            bound[folder][inner] = content
        yield from bound.values()

    def keep(self, inputs_hash: str, unsigned: checksums.Files) -> checksums.Files:
        """Sign a finished bundle, and put it where the next run finds it if this one writes no dossier.

        If that fails, the run goes on: its verdicts are still wanted, and its dossier may yet be written.
        """
        files = checksums.sealed(unsigned, self.destination.key)
        with suppress(InputError):
            publish(self.unbound_folder / inputs_hash[:_DIGITS], "bundle", files)
        return files

    def bind(
        self, bundles: Sequence[tuple[checksums.Files, Judgement]], title_page: TitlePage, names: Sequence[str]
    ) -> bool:
        """Write the dossier, unless the one that is there says the same. Returns whether it was written."""
        is_outdated = not self._holds([files for files, _ in bundles], title_page, names)
        if is_outdated:
            write_dossier(bundles, self.destination.folder, self.destination.key, title_page, names)
        for folder in self.unbound():
            discard(folder, "bundle")
        for draft in self.unbound_folder.glob(f".{_NAME}.draft-*"):  # of a run that was killed
            shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            self.unbound_folder.rmdir()
        return is_outdated

    def _holds(self, bundles: Sequence[checksums.Files], title_page: TitlePage, names: Sequence[str]) -> bool:
        """The folder is read again, as another run may have replaced it meanwhile."""
        sums = [files[checksums.SUMS] for files in bundles]
        if not set(sums) <= {content for name, content in self._dossier.items() if name.endswith(checksums.SUMS)}:
            return False
        held = _contents(self._dossier_folder)
        manifest = own_manifest(held, self.destination.key)
        if not manifest or manifest["envcert"] != "dossier":
            return False
        folders = manifest["bundles"]
        return (
            [held.get(f"{folder}/{checksums.SUMS}") for folder in folders] == sums
            and [manifest.get("names", {}).get(folder, "") for folder in folders] == list(names)
            and manifest.get("project") == plain(title_page)
            and checksums.within(held, "templates") == templating.installed()
        )


def _contents(folder: Path) -> checksums.Files:
    """Nothing, if the folder is missing or cannot be evidence."""
    try:
        sizes = checksums.scan(folder)
        return checksums.read(folder, sizes, sizes)
    except (OSError, VerificationError):
        return {}
