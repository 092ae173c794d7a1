"""A signed folder: `SHA256SUMS` lists every other file, and `SHA256SUMS.sig` signs that list."""

import os
import re
from collections.abc import Collection, Mapping
from hashlib import sha256
from pathlib import Path
from typing import TypeAlias

from envelope_cli.errors import VerificationError
from envelope_cli.evidence.keys import Key
from envelope_cli.evidence.signature import sign, signer_of

Files: TypeAlias = Mapping[str, bytes]  # by path within the folder, with `/` between the parts

SUMS, SIGNATURE = "SHA256SUMS", "SHA256SUMS.sig"
MAX_ENTRIES = 50_000
MAX_BYTES = 2 << 30
MAX_SEAL_BYTES = {SUMS: 16 << 20, SIGNATURE: 1 << 16}


def listing(files: Files) -> bytes:
    return "".join(f"{sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files)).encode()


def sealed(files: Files, key: Key) -> dict[str, bytes]:
    """The files, then their list, then its signature. Written in this order, they verify only once all are there."""
    sums = listing(files)
    return {**files, SUMS: sums, SIGNATURE: sign(sums, key.private)}


def within(files: Files, folder: str) -> dict[str, bytes]:
    """The files under a folder, by their paths within it."""
    return {name.removeprefix(f"{folder}/"): files[name] for name in files if name.startswith(f"{folder}/")}


def placed(folder: str, files: Files) -> dict[str, bytes]:
    return {f"{folder}/{name}": content for name, content in files.items()}


def plots(files: Files) -> dict[str, bytes]:
    return {name: files[name] for name in files if name.split("/")[-2:-1] == ["plots"]}


def scan(root: Path) -> dict[str, int]:
    """The size of every file in a folder that may be hostile. Links and devices are refused, so no path leads out."""
    sizes: dict[str, int] = {}
    pending, entries = [""], 0
    while pending:
        folder = pending.pop()
        with os.scandir(root / folder) as found:
            for entry in found:
                name = folder + entry.name
                if (entries := entries + 1) > MAX_ENTRIES:
                    raise VerificationError(f"it holds more than the limit of {MAX_ENTRIES} files")
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{name}/")
                elif entry.is_file(follow_symlinks=False):
                    sizes[name] = entry.stat().st_size
                else:
                    raise VerificationError(f"{name} is a link or a special file")
    if sum(sizes.values()) > MAX_BYTES or any(sizes.get(name, 0) > most for name, most in MAX_SEAL_BYTES.items()):
        raise VerificationError(
            f"it is over the limit of {MAX_BYTES >> 30} GiB, or its {SUMS} or signature is too long"
        )
    return sizes


def read(root: Path, sizes: Mapping[str, int], names: Collection[str]) -> dict[str, bytes]:
    """Read files that `scan` found, each no further than the size that it had."""
    files = {}
    for name in names:
        if name not in sizes:
            raise VerificationError(f"{name} is missing")
        with (root / name).open("rb") as stream:
            files[name] = stream.read(sizes[name])
    return files


def listed(sums: bytes, present: Collection[str]) -> dict[str, str]:
    """The hash that the list gives for each name. Refuses a file that is present but not listed."""
    hashes: dict[str, str] = {}
    for number, line in enumerate(sums.decode(errors="replace").splitlines(), 1):
        entry = re.fullmatch(r"([0-9a-f]{64}) [ *](?:\./)?(.+)", line)
        if not entry or entry[2] in hashes:
            raise VerificationError(f"line {number} of {SUMS} is malformed or repeats a name")
        hashes[entry[2]] = entry[1]
    if added := sorted(set(present) - {SUMS, SIGNATURE} - hashes.keys()):
        raise VerificationError(f"{added[0]} was added after signing")
    return hashes


def require_unchanged(files: Files, hashes: Mapping[str, str]) -> None:
    for name, expected in hashes.items():
        if sha256(required(files, name)).hexdigest() != expected:
            with_lf = files[name].replace(b"\r\n", b"\n")
            if expected in (sha256(each).hexdigest() for each in (with_lf, with_lf.replace(b"\n", b"\r\n"))):
                raise _converted(name)
            raise VerificationError(f"{name} was changed after signing")


def signer(files: Files) -> bytes:
    """The public key that signed the list. Whether to trust it is the caller's question."""
    sums, signature = (required(files, name) for name in (SUMS, SIGNATURE))
    try:
        return signer_of(sums, signature)
    except VerificationError:
        signer_of(sums.replace(b"\r\n", b"\n"), signature.replace(b"\r\n", b"\n"))
        raise _converted(SUMS if b"\r\n" in sums else SIGNATURE) from None


def required(files: Files, name: str) -> bytes:
    if name not in files:
        raise VerificationError(f"{name} is missing")
    return files[name]


def _converted(name: str) -> VerificationError:
    return VerificationError(
        f"{name} was changed after signing: its line ends were converted between LF and CRLF, as Git may do. "
        "Get an exact copy; in Git, put `evidence/** -text` in .gitattributes, commit the original and check it out"
    )
