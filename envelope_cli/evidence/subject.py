"""What is checked: a spec, its data and a model, each read once, so that a bundle holds what was checked.

Files go by portable names from here on, so that no result or bundle shows a user's folders.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from os import PathLike
from os.path import normpath
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from envelope_cli.accuracy.points import points_of
from envelope_cli.accuracy.pool import pool
from envelope_cli.accuracy.reduction import reduced
from envelope_cli.errors import InputError
from envelope_cli.exact.point_sets import Points
from envelope_cli.formula.model import Model, ModelRequest
from envelope_cli.formula.readers import read_model, reader_of
from envelope_cli.formula.readers.network import read_network
from envelope_cli.formula.readers.table import read_table
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.wording import listing, shorten
from envelope_cli.guards import refuse
from envelope_cli.kernel.proof.samples import Samples
from envelope_cli.records import record
from envelope_cli.run import exclusive_run
from envelope_cli.spec.bind import bind
from envelope_cli.spec.dependence import cut_by_model
from envelope_cli.spec.design import noting_design, with_design
from envelope_cli.spec.envelope import DataSource, Envelope, Parameter
from envelope_cli.spec.expressions import placed
from envelope_cli.spec.named_regions import no_data
from envelope_cli.spec.reader import Reference, Spec, read_spec

if TYPE_CHECKING:
    from envelope_cli.accuracy.dataset import DataSet
    from envelope_cli.accuracy.rows import Rows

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


class Mention(NamedTuple):
    """Where one file names another. The path is hashed, so that a manifest shows no folder."""

    named_by: str
    path_sha256: str

    @classmethod
    def of(cls, by: SourceFile, path: str) -> Mention:
        return cls(by.name, sha256(path.encode()).hexdigest())


@record
class ModelFile:
    """A file that was read as a model."""

    source: SourceFile
    request: ModelRequest
    model: Model


@record
class Subject:
    """One model, bound to a study's envelope."""

    study: Study
    source: SourceFile
    dialect: str | None
    model: Model
    envelope: Envelope
    datasets: tuple[DataSet, ...]
    names: Names
    references: tuple[ModelFile, ...] = ()  # in the spec's order
    named_files: Mapping[Mention, SourceFile] = field(default_factory=dict)  # the references, and what models name
    interpolation: str | None = None  # as it was asked for
    function: str | None = None  # likewise
    design: SourceFile | None = None  # what `export` wrote the model from; the dialect and interpolation are its

    @property
    def samples(self) -> Samples:
        return pool(self.datasets)

    @property
    def reduced_data(self) -> tuple[SourceFile, ...]:
        """The data files with only the columns that are used. One that is also read as a lookup table stays whole."""
        whole = {file.name: file for file in (self.source, self.design, *self.named_files.values()) if file}
        return tuple(
            whole.get(name := each.declared.file) or SourceFile(name, reduced(each.rows.table))
            for each in self.datasets
        )

    def bound_to(self, model: Model) -> Envelope:
        """The envelope that another model would have."""
        spec, references = self.study.source, [each.model for each in self.references]
        return bind(
            self.study.spec, model, references, lambda path: self.named_files[Mention.of(spec, path)], self.study.points
        )


class Study:
    """A spec with its data, read once for any number of models.

    `data` stands in for the files that the spec declares, in their order. With `replaces_data` it may be any number of
    files, as for `--data`. Without it, the declared files are read from beside the spec. If the files are reduced
    copies, `data_hashes` has the SHA-256 of their originals. Replacing files take the roles and columns of the spec's
    entries, unless `keeps_settings` is false, as for bundles of format 1.

    Files that the spec or a model names are read from beside the one that names them, or else all from `named_files`.
    Where the spec names a file that is `attached`, that one is taken instead.
    """

    @exclusive_run()
    def __init__(
        self,
        source: SourceFile,
        data: Sequence[SourceFile] | None = None,
        *,
        replaces_data: bool = False,
        data_hashes: Sequence[str] | None = None,
        keeps_settings: bool = True,
        named_files: Mapping[Mention, SourceFile] | None = None,
        attached: Mapping[str, SourceFile] | None = None,
    ) -> None:
        self.attached = attached or {}
        self.names = Names()
        self.source = self.names.give(source)
        self.replaces_data, self._bundled = replaces_data, named_files
        self._on_disk: dict[Path, SourceFile] = {}
        with self.names.as_typed():
            spec = read_spec(self.source)
        if data is None:
            data = [self.attached.get(entry.file) or _read_declared(entry, source.name) for entry in spec.data]
        self.data = tuple(map(self.names.give, data))
        self.data_hashes = tuple(data_hashes or (sha256(file.content).hexdigest() for file in self.data))
        entries = spec.data if keeps_settings else ()
        declared = _replaced(entries, self.data, source.name) if replaces_data else spec.data
        if len(declared) != len(self.data):
            raise InputError(f"it declares {len(declared)} data sets, but {len(self.data)} are given", source.name)
        renamed = tuple(replace(entry, file=file.name) for entry, file in zip(declared, self.data, strict=True))
        self.spec: Spec = replace(spec, data=renamed)
        self._datasets: tuple[DataSet, ...] = ()
        self._datasets_at: Sequence[Parameter] | None = None
        self._inputs: tuple[Rows, ...] = ()
        self._points: dict[tuple[str, ...], Points] = {}

    @classmethod
    def read(cls, spec: FilePath, data: FilePath | Sequence[FilePath] = ()) -> Study:
        """Read a spec and its data from disk. Files in `data` replace the spec's own."""
        paths = [data] if isinstance(data, str | PathLike) else data
        return cls(SourceFile.read(spec), [SourceFile.read(path) for path in paths] or None, replaces_data=bool(paths))

    @exclusive_run()
    def subject(
        self,
        model: SourceFile,
        dialect: str | None = None,
        interpolation: str | None = None,
        function: str | None = None,
        design: SourceFile | None = None,
        headers: Sequence[SourceFile] = (),
    ) -> Subject:
        """Read a model, and bind the envelope to it. Neither it nor the `headers` that it includes need be on disk."""
        names = Names(dict(self.names.typed))
        tables = {_identity(names.typed[file.name], file.content): file for file in self.data}

        def with_name(file: SourceFile) -> SourceFile:
            """A lookup table keeps one name, however often it is named, and also if it serves as data."""
            if reader_of(file.name) is not read_table:
                return names.give(file)
            if (key := _identity(file.name, file.content)) not in tables:
                tables[key] = names.give(file)
            return tables[key]

        source, spec = with_name(model), self.spec
        design = design and with_name(design)
        named = {Mention.of(source, file.name): names.give(file) for file in headers}

        def read_named(by: SourceFile, path: str) -> SourceFile:
            mention = Mention.of(by, path)
            if mention not in named:
                named[mention] = with_name(self._named_file(mention, Path(names.typed[by.name]), path))
            return named[mention]

        def read_file(file: SourceFile, request: ModelRequest) -> ModelFile:
            return ModelFile(file, request, read_model(file, replace(request, read_named=partial(read_named, file))))

        def read_reference(reference: Reference) -> ModelFile:
            """A file that names its outputs may lack those that are not used. A network's may go by position."""
            with placed(reference.file):
                file, request = read_named(self.source, reference.file.text), reference.request
            try:
                return read_file(file, request)
            except InputError:
                if len(reference.used) in (0, len(request.outputs)) or reader_of(file.name) is read_network:
                    raise
            return read_file(file, replace(request, outputs={name: request.outputs[name] for name in reference.used}))

        with names.as_typed():
            request = replace(spec.request, dialect=dialect, interpolation=interpolation, function=function)
            read = read_file(design or source, request).model
            if design:
                read = with_design(read_file(source, spec.request).model, read, design.name)
            references = tuple(map(read_reference, spec.references))
            envelope = bind(
                spec, read, [each.model for each in references], partial(read_named, self.source), self.points
            )
            if design:
                envelope = noting_design(envelope, design.name)
            if spec.data and (cut := cut_by_model(spec)):
                error = cut.error(
                    f"this `where` uses the output {listing(spec.outputs, 'or')}, which in a row of data may be the"
                    " measurement or the model's value, and the model would choose the rows that it is judged on; write"
                    " it in the inputs alone, or move it to each clause's own `where`, so that accuracy covers"
                    " every row"
                )
                refuse(error, reading="accuracy covers only the rows in which the model's own value meets the where")
            # Which rows are in the domain depends on the model through the nominal values of its parameters alone.
            if self.data and envelope.parameters != self._datasets_at:
                self._datasets, self._datasets_at = _datasets_of(self.data, envelope), envelope.parameters
        options = interpolation, function, design
        return Subject(self, source, dialect, read, envelope, self._datasets, names, references, named, *options)

    def points(self, names: Sequence[str]) -> Points:
        """All rows of the data, in these inputs."""
        if (key := tuple(names)) not in self._points:
            from envelope_cli.accuracy.dataset import read_inputs

            self._inputs = self._inputs or read_inputs(self.data, self.spec)
            self._points[key] = points_of(self._inputs, names) if self.data else no_data(names)
        return self._points[key]

    def _named_file(self, mention: Mention, by: Path, path: str) -> SourceFile:
        """A mistake has no place yet, so that it is reported where the file is named."""
        if self._bundled is not None:
            if mention not in self._bundled:
                raise InputError(f"{shorten(path)} is not among the inputs")
            return self._bundled[mention]
        if mention.named_by == self.source.name and path in self.attached:
            return self.attached[path]
        if (place := by.parent / path) not in self._on_disk:
            try:
                self._on_disk[place] = SourceFile.read(place)
            except InputError as error:
                raise InputError(f"{error.file}: {error.message} (paths are relative to {by.name})") from None
        return self._on_disk[place]


def _identity(path: str, content: bytes) -> tuple[str, bytes]:
    """Links are not followed, as the names of a bundle's inputs are no paths on this disk."""
    return normpath(Path(path).absolute()), content


def _datasets_of(files: Sequence[SourceFile], envelope: Envelope) -> tuple[DataSet, ...]:
    from envelope_cli.accuracy.dataset import read_datasets
    from envelope_cli.accuracy.suitability import require_suitable

    datasets = read_datasets(files, envelope.at_nominal)
    require_suitable(envelope, datasets)
    return datasets


def _replaced(declared: Sequence[DataSource], files: Sequence[SourceFile], spec_path: str) -> list[DataSource]:
    """The entry whose role, columns and other settings each file of `--data` takes.

    That is the entry with the file's name, or else one of the entries that no file is named like, if these agree.
    """
    names = [portable(Path(entry.file).name) for entry in declared]
    given = [file.name for file in files]
    spare = [entry for name, entry in zip(names, declared, strict=True) if name not in given]
    strangers = sum(name not in names for name in given)
    entries = []
    for file in given:
        namesakes = [entry for name, entry in zip(names, declared, strict=True) if name == file]
        first, *others = namesakes or spare or declared or [DataSource(file)]
        if any(replace(other, file=first.file, line=first.line) != first for other in others):
            fault = "the data sets here differ in role, columns or outside"
        elif first.role and not namesakes and strangers > len(spare):
            fault = f"there are more files than data sets here, so its role may or may not be {first.role}"
        else:
            entries.append(first)
            continue
        message = f"cannot tell which data set --data {file} replaces: {fault}; list the files under data instead"
        raise InputError(message, spec_path, first.line)
    return entries


def _read_declared(entry: DataSource, spec_path: str) -> SourceFile:
    try:
        return SourceFile.read(Path(spec_path).parent / entry.file)
    except InputError as error:
        raise InputError(
            f"{error.file}: {error.message} (paths are relative to the spec)", spec_path, entry.line
        ) from None
