"""What a selection leaves on disk: the model file, its bundle and a plot of the front. No user's file is replaced."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path

from envelope_cli.api import Destination
from envelope_cli.discover.select.selection import Selection
from envelope_cli.errors import InputError
from envelope_cli.evidence.checksums import SUMS
from envelope_cli.evidence.subject import FilePath
from envelope_cli.formula.readers import reader_of
from envelope_cli.formula.readers.text import read_text
from envelope_cli.records import record


def require_new(path: Path, option: str) -> None:
    if os.path.lexists(path):
        raise InputError(
            f"this file exists, and is never overwritten; move it, or name another with {option}", str(path)
        )


def write_new(path: Path, content: bytes) -> None:
    """Create the file, whole or not at all."""
    created = False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as stream:
            created = True
            stream.write(content)
    except OSError as error:
        if created:
            path.unlink()
        raise InputError(
            f"cannot write this file ({error.strerror}); mend that, or choose another place", str(path)
        ) from None


def _write_beside(folder: Path, ending: str, content: bytes, is_earlier: Callable[[bytes], bool]) -> str:
    """Write next to the bundle, under the first name that is free or holds only what an earlier run wrote there."""
    folder = folder if folder.name not in ("", "..") else folder.resolve()
    for number in count(1):
        path = folder.with_name(folder.name + f"-{number}" * (number > 1) + ending)
        with suppress(OSError):
            if path.is_file() and not path.is_symlink() and ((old := path.read_bytes()) == content or is_earlier(old)):
                path.unlink()
        if not os.path.lexists(path):
            break
    write_new(path, content)
    return str(path)


def _is_bundled(folder: Path, content: bytes) -> bool:
    return sha256(content).hexdigest().encode() in (folder / SUMS).read_bytes()


@record
class Outputs:
    destination: Destination | None
    save: Path | None

    @classmethod
    def prepare(cls, out: FilePath | None, key: FilePath | None, save: FilePath | None) -> Outputs:
        """Call this before the work."""
        if save is not None:
            require_new(Path(save), "--save")
            if out is not None and Path(save).resolve().is_relative_to(Path(out).resolve()):
                raise InputError("a bundle holds only its own files; save the model outside it", str(save))
        return cls(None if out is None else Destination.prepare(out, key), None if save is None else Path(save))

    def write(self, selection: Selection) -> Selection:
        """The selection with the paths written. The model file comes first, as it cost the most."""
        judgement, destination = selection.judgement, self.destination
        if judgement:
            content, name = judgement.subject.source.content, judgement.subject.source.name
            ending = ".txt" if reader_of(name) is read_text else Path(name).suffix.lower()
            if self.save:
                # The ending decides how a model file is read.
                is_misnamed = reader_of(self.save.name) is not reader_of(name)
                path = self.save.with_suffix(ending) if is_misnamed else self.save
                write_new(path, content)
                selection = replace(selection, model_file=str(path))
            elif destination:
                written = _write_beside(destination.folder, ending, content, partial(_is_bundled, destination.folder))
                selection = replace(selection, model_file=written)
        if judgement and destination:
            destination.write(judgement)
            selection = replace(selection, destination=destination)
        if destination and any(entry.rmse is not None for entry in selection.candidates):
            from envelope_cli.discover.select.front_plot import is_front_plot, plot_front

            written = _write_beside(destination.folder, "-front.svg", plot_front(selection), is_front_plot)
            selection = replace(selection, front=written)
        return selection
