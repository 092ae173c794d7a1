"""What is checked: a spec, its data and a model, read from the very bytes that a bundle holds.

Files go by portable names from here on, so that no result or bundle shows a user's folders.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from envelope_cli.accuracy.dataset import DataSet, pool, read_dataset
from envelope_cli.errors import InputError
from envelope_cli.formula.model import Model, read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.run import exclusive_run
from envelope_cli.spec.bind import bind
from envelope_cli.spec.envelope import DataSource, Envelope
from envelope_cli.spec.reader import Spec, read_spec

FilePath: TypeAlias = str | PathLike[str]


def portable(name: str) -> str:
    """A file name that is harmless on every system, in a shell and in `SHA256SUMS`."""
    return re.sub(r"[^\w.+-]+", "_", name)[-60:].strip(".-") or "_"


@dataclass
class Names:
    """The portable names given so far, each with the path that the user typed."""

    typed: dict[str, str] = field(default_factory=dict)

    def give(self, source: SourceFile) -> SourceFile:
        base = name = portable(Path(source.name).name)
        taken = {known.casefold() for known in self.typed}
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{number}-{base}"
        self.typed[name] = source.name
        return SourceFile(name, source.content)

    @contextmanager
    def as_typed(self) -> Iterator[None]:
        """Within this, a mistake is reported under the path that the user typed."""
        try:
            yield
        except InputError as error:
            raise type(error)(error.message, self.typed.get(error.file or "", error.file), error.line) from None


@dataclass(frozen=True)
class Subject:
    """One model, bound to a study's envelope."""

    study: Study
    source: SourceFile
    dialect: str | None
    model: Model
    envelope: Envelope
    datasets: tuple[DataSet, ...]
    names: Names

    @property
    def samples(self) -> Samples:
        return pool(self.datasets)

    @property
    def files(self) -> tuple[SourceFile, ...]:
        return (self.study.source, self.source, *self.study.data)


class Study:
    """A spec with its data, read once for any number of models.

    `data` stands in for the files that the spec declares, in their order, or with `replaces_data` for its whole `data`
    entry. Without it, the declared files are read from beside the spec.
    """

    @exclusive_run()
    def __init__(
        self, source: SourceFile, data: Sequence[SourceFile] | None = None, *, replaces_data: bool = False
    ) -> None:
        self.names = Names()
        self.source = self.names.give(source)
        self.replaces_data = replaces_data
        with self.names.as_typed():
            spec = read_spec(self.source)
        if data is None:
            data = [_read_declared(entry, source.name) for entry in spec.data]
        self.data = tuple(map(self.names.give, data))
        declared = [DataSource(file.name) for file in self.data] if replaces_data else spec.data
        if len(declared) != len(self.data):
            raise InputError(f"it declares {len(declared)} data sets, but {len(self.data)} are given", source.name)
        renamed = tuple(replace(entry, file=file.name) for entry, file in zip(declared, self.data, strict=True))
        self.spec: Spec = replace(spec, data=renamed)
        self._datasets: tuple[DataSet, ...] = ()
        self._read_for: tuple[object, ...] | None = None

    @classmethod
    def read(cls, spec: FilePath, data: FilePath | Sequence[FilePath] = ()) -> Study:
        """Read a spec and its data from disk. Files in `data` replace the spec's own."""
        paths = [data] if isinstance(data, str | PathLike) else data
        return cls(SourceFile.read(spec), [SourceFile.read(path) for path in paths] or None, replaces_data=bool(paths))

    @exclusive_run()
    def subject(self, model: SourceFile, dialect: str | None = None) -> Subject:
        """Read a model, which need not be on disk, and bind the envelope to it."""
        names = Names(dict(self.names.typed))
        source, spec = names.give(model), self.spec
        with names.as_typed():
            read = read_model(source, spec.input_units, spec.output_name, spec.output_unit, dialect)
            envelope = bind(spec, read)
            # Which rows are inside depends on the model only where the domain's comparisons use it.
            sides = [side for each in envelope.domain.where for side in (each.left, each.right)]
            if (cut := tuple((side.value, side.conditions) for side in sides)) != self._read_for:
                pairs = zip(self.data, spec.data, strict=True)
                self._datasets = tuple(read_dataset(file, entry, envelope) for file, entry in pairs)
                self._read_for = cut
        return Subject(self, source, dialect, read, envelope, self._datasets, names)


def _read_declared(entry: DataSource, spec_path: str) -> SourceFile:
    try:
        return SourceFile.read(Path(spec_path).parent / entry.file)
    except InputError as error:
        raise InputError(
            f"{error.file}: {error.message} (paths are relative to the spec)", spec_path, entry.line
        ) from None
