"""Put a signed folder in place whole or not at all, replacing nothing but an earlier one of its kind."""

import ctypes
import glob
import json
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from envelope_cli.errors import InputError, VerificationError
from envelope_cli.evidence import checksums
from envelope_cli.evidence.manifest import MANIFEST, Kind

# A draft that has not changed for this long was left by a run that was killed.
ABANDONED_SECONDS = 3600
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_REMEDY = "choose another folder with --out"


def require_usable(out: Path, kind: Kind) -> None:
    """Raise InputError if `publish` would refuse this folder, so that the user hears of it before a long search."""
    try:
        target = out.resolve()
        if Path.cwd().is_relative_to(target):
            raise InputError(f"a {kind} needs a folder of its own, not the working folder; {_REMEDY}", str(out))
        require_outside_evidence(out)
        if objection := _objection(target, kind):
            raise InputError(f"not replaced, as {objection}; move it away, or {_REMEDY}", str(out))
        parent = next(folder for folder in target.parents if folder.exists())
    except (OSError, RuntimeError) as error:
        raise _unwritable(out, kind, getattr(error, "strerror", None) or error) from None
    if not parent.is_dir() or not all(os.access(each, os.W_OK) for each in (parent, target) if each.exists()):
        raise _unwritable(out, kind, "the folder is read-only" if parent.is_dir() else f"{parent.name} is a file")


def require_outside_evidence(path: Path) -> None:
    for folder in path.resolve().parents:
        if all(os.access(folder / name, os.F_OK) for name in (checksums.SIGNATURE, MANIFEST)):
            message = f"{folder.name} is signed, and would not verify with this in it; choose a place outside it"
            raise InputError(message, str(path))


def publish(out: Path, kind: Kind, files: checksums.Files) -> None:
    """Write the files into a draft beside `out`, then swap the two. Of several runs at once, the last one stays."""
    entries = len(files) + len({name.rpartition("/")[0] for name in files})
    if entries > checksums.MAX_ENTRIES or sum(map(len, files.values())) > checksums.MAX_BYTES:
        limits = f"{checksums.MAX_ENTRIES:,} files or {checksums.MAX_BYTES >> 30} GiB"
        raise InputError(f"the {kind} would not verify, as it is past the limit of {limits}; divide it", str(out))
    target = out.resolve()
    prefix = f".{target.name[:100]}.draft-"
    draft = target.with_name(prefix + token_hex(8))
    try:
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        require_usable(out, kind)
        try:
            draft.rename(target)
        except OSError:
            if not target.is_dir():
                raise
            _exchange(draft, target)
            shutil.rmtree(draft, ignore_errors=True)  # here too, so that an interrupt does not leave it half done
    except OSError as error:
        raise _unwritable(out, kind, error.strerror) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for other in target.parent.glob(glob.escape(prefix) + "[0-9a-f]" * 16):
        with suppress(OSError):
            if time.time() - other.stat().st_ctime > ABANDONED_SECONDS:
                shutil.rmtree(other)


def discard(folder: Path, kind: Kind) -> None:
    """Remove a folder if it is an untouched one of this kind, as `publish` would replace it."""
    with suppress(OSError):
        if not _objection(folder, kind):
            shutil.rmtree(folder)


def _unwritable(out: Path, kind: Kind, cause: object) -> InputError:
    return InputError(f"cannot write the {kind} ({cause}); nothing was replaced. Mend that, or {_REMEDY}", str(out))


def _objection(target: Path, kind: Kind) -> str | None:
    """Why replacing the folder would lose something other than an untouched earlier bundle or dossier."""
    while target.exists():
        if not target.is_dir():
            return "it is a file"
        before = target.stat()
        try:
            sizes = checksums.scan(target)
            if sizes and not {checksums.SUMS, MANIFEST} <= sizes.keys():
                return f"it holds other files than a {kind}"
            if files := checksums.read(target, sizes, sizes):
                hashes = checksums.listed(files[checksums.SUMS], files)
                checksums.require_unchanged(files, {name: hashes[name] for name in hashes if name in files})
                if json.loads(files[MANIFEST])["envcert"] != kind:
                    return f"it is not a {kind}"
            return None
        except (VerificationError, FileNotFoundError, ValueError, LookupError, TypeError) as error:
            # If another run swapped the folder while it was being read, look again.
            after = target.stat()
            if (after.st_ino, after.st_ctime_ns) == (before.st_ino, before.st_ctime_ns):
                return str(error) if isinstance(error, VerificationError) else f"it is not a {kind}"
    return None


def _exchange(draft: Path, target: Path) -> None:
    """Swap two folders: in one step where the system can, so that even a kill leaves a whole bundle at `target`."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if swap and swap(_AT_FDCWD, bytes(draft), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE) == 0:
        return
    earlier = draft.with_name(f"{draft.name}-earlier")
    try:
        target.rename(earlier)
        draft.rename(target)
    finally:
        if earlier.exists():
            earlier.rename(draft if target.exists() else target)
