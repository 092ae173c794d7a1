"""Which code and templates made a piece of evidence, and whether envcert has released them."""

import re
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel has the templates inside the package, and a checkout has them beside it.
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
REGISTER = TEMPLATES / "editions.txt"
# The code that decides a result and words it.
_WORDING = ("formula", "spec", "kernel", "accuracy", "result.py", "evidence/judgement.py", "evidence/subject.py")


@cache
def build() -> str:
    """A hash of the source that words results. Two installations with the same build word them alike."""
    root, digest = _PACKAGE, sha256()
    for part in _WORDING:
        for path in sorted((root / part).rglob("*.py")) or [root / part]:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def installed() -> dict[str, bytes]:
    """This release's document templates."""
    found = [entry for entry in (TEMPLATES / "documents").iterdir() if entry.name.endswith((".j2", ".css"))]
    return {entry.name: entry.read_text("utf-8").encode() for entry in found}


def edition(templates: Mapping[str, bytes]) -> str:
    named = (f"{name}\0".encode() + sha256(templates[name]).digest() for name in sorted(templates))
    return sha256(b"".join(named)).hexdigest()


def released() -> list[str]:
    """The editions of the templates, and the builds, that envcert has released."""
    return re.findall(r"(?m)^[0-9a-f]+", REGISTER.read_text("utf-8"))
