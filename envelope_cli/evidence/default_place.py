"""Where a bundle goes without `--out`: `evidence/<spec name>-<model name>`, unless other files' bundle is there.

A bundle holds no folder names, so it cannot tell `a/model.txt` from `b/model.txt`. A hidden file beside it does, with a
hash of the paths of the spec and the model: their origin.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from envelope_cli.errors import InputError
from envelope_cli.evidence.subject import FilePath, Subject, portable

ROOT = Path("evidence")
_ENDING = ".origin"


def default_folder(subject: Subject) -> Path:
    """The folder that holds these files' bundle already, or else the first one that no other files' bundle is in."""
    usual = _usual(subject)
    for folder in earlier_bundles(*_paths(subject)):
        if re.fullmatch(rf"{re.escape(usual.name)}(-\d+)?", folder.name):
            return folder
    if _recorded(usual) is None:
        return usual
    return next(folder for folder in _numbered(usual) if not os.path.lexists(folder))


def earlier_bundles(spec: FilePath, model: FilePath) -> list[Path]:
    """The bundles that earlier checks of these paths left at their default places."""
    folders = [ROOT / record.name[1:].removesuffix(_ENDING) for record in sorted(ROOT.glob(f".*{_ENDING}"))]
    return [folder for folder in folders if _recorded(folder) == _origin(spec, model)]


def reserve(subject: Subject) -> tuple[Path, list[str]]:
    """Record the default folder as these files' own, just before it is written. Returns it, and what to tell the user.

    A bundle of unknown origin may be of an earlier state of the model or of another one, so it is moved aside.
    """
    folder, usual, notes = default_folder(subject), _usual(subject), []
    if folder != usual:
        notes.append(f"{usual} is not replaced: that place is for other files of the same names.")
    try:
        if _recorded(folder) is None and _holds_another_model(folder, subject):
            aside = next(each for each in _numbered(Path(f"{folder}-earlier")) if not os.path.lexists(each))
            folder.rename(aside)
            notes.append(f"{folder} may have been another model's bundle. It is not replaced, but moved to {aside}.")
        folder.mkdir(parents=True, exist_ok=True)
        _record(folder).write_bytes(_origin(*_paths(subject)))
    except OSError as error:
        raise InputError(
            f"cannot write the bundle ({error.strerror}); choose a folder with --out", str(folder)
        ) from None
    return folder, notes


def _usual(subject: Subject) -> Path:
    return ROOT / f"{portable(subject.envelope.name)}-{Path(subject.source.name).stem}"


def _numbered(folder: Path) -> Iterator[Path]:
    yield folder
    yield from (Path(f"{folder}-{number}") for number in count(2))


def _paths(subject: Subject) -> tuple[str, str]:
    return subject.names.typed[subject.study.source.name], subject.names.typed[subject.source.name]


def _origin(spec: FilePath, model: FilePath) -> bytes:
    """The paths count from the working folder, so that it may move. A pipe is known by the name that was typed."""
    paths = [path.parent.resolve() / path.name if path.is_file() else path for path in map(Path, (spec, model))]
    return sha256(b"\0".join(os.fsencode(os.path.relpath(path)) for path in paths)).hexdigest().encode()


def _record(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}{_ENDING}")


def _recorded(folder: Path) -> bytes | None:
    with suppress(OSError):
        return _record(folder).read_bytes().strip() if folder.is_dir() else None
    return None


def _holds_another_model(folder: Path, subject: Subject) -> bool:
    held = [path.read_bytes() for path in folder.glob("inputs/*")]
    return bool(held) and subject.source.content not in held
