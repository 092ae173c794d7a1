"""What a selection leaves on disk: the model file, its bundle and a plot of the front. No user's file is replaced."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from envelope_cli.api import Destination
from envelope_cli.discover.contest import Selection
from envelope_cli.discover.trial import Entry
from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import FilePath


def require_new(path: Path, option: str) -> None:
    if path.exists() or path.is_symlink():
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


def _write_beside(folder: Path, ending: str, content: bytes) -> str:
    """Write next to the bundle, under the first name that is free or already holds this content."""
    folder = folder if folder.name not in ("", "..") else folder.resolve()
    names = (folder.with_name(folder.name + f"-{number}" * (number > 1) + ending) for number in count(1))
    path = next(path for path in names if not path.exists() or (path.is_file() and path.read_bytes() == content))
    if not path.exists():
        write_new(path, content)
    return str(path)


@dataclass(frozen=True)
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
        if judgement and self.save:
            source = judgement.subject.source
            path = self.save.with_suffix(".onnx") if not judgement.subject.model.lines else self.save
            write_new(path, source.content)
            selection = replace(selection, model_file=str(path))
        elif judgement and destination:
            ending = ".txt" if judgement.subject.model.lines else ".onnx"
            model_file = _write_beside(destination.folder, ending, judgement.subject.source.content)
            selection = replace(selection, model_file=model_file)
        if judgement and destination:
            destination.write(judgement)
            selection = replace(selection, destination=destination)
        if destination and any(entry.rmse is not None for entry in selection.candidates):
            selection = replace(selection, front=_write_beside(destination.folder, "-front.svg", _plot(selection)))
        return selection


def front(entries: Sequence[Entry]) -> list[Entry]:
    """Those that no other beats in both complexity and error, the simplest first."""
    found, least = [], math.inf
    for entry in sorted(entries, key=lambda entry: (entry.complexity or 0, entry.rmse or 0)):
        if entry.rmse is not None and entry.rmse < least:
            found.append(entry)
            least = entry.rmse
    return found


def _plot(selection: Selection) -> bytes:
    from envelope_cli.evidence.plots.drawing import COLOURS, GREY, INK, RED, Panel, Series, draw

    measured = [entry for entry in selection.candidates if entry.rmse is not None]
    errors = [entry.rmse for entry in measured if entry.rmse] or [1.0]
    logarithmic, floor = max(errors) > 20 * min(errors), min(errors) / 10

    def places(entries: Sequence[Entry]) -> tuple[list[int], list[float]]:
        heights = [math.log10(entry.rmse or floor) if logarithmic else entry.rmse or 0 for entry in entries]
        return [entry.complexity or 0 for entry in entries], heights

    series = [Series("dashes", *places(front(measured)), GREY, "front of all candidates")]
    looks = {"skipped": (GREY, "not judged"), "undecided": (COLOURS[1], "undecided"), "fail": (RED, "fails")}
    for verdict, (colour, label) in (looks | {"pass": (COLOURS[2], "passes")}).items():
        if entries := [entry for entry in measured if entry.verdict == verdict]:
            series.append(Series("dots", *places(entries), colour, label))
    if selection.selected in measured:
        series.append(Series("mark", *places([selection.selected]), INK, "selected", selection.selected.source))
    title = "log₁₀ of the " * logarithmic + "RMSE" + (f" [{selection.unit}]" if selection.unit else "")
    return draw([Panel(title, "complexity", series)], 1, 340, f"Errors on {', '.join(selection.ranked_on)}.")
