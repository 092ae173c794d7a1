"""`manifest.json`: what a signed folder is, in which format, and when and with what it was made."""

import json
import os
import platform
import re
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, Literal, TypeAlias

from envelope_cli import __version__
from envelope_cli.errors import InputError, VerificationError
from envelope_cli.evidence.editions import build

Kind: TypeAlias = Literal["bundle", "dossier"]
Json: TypeAlias = dict[str, Any]

MANIFEST = "manifest.json"
FORMAT = 1
_FIELDS = {"envcert", "format", "created", "versions", "build"}
_FIELDS_BY_KIND = {"bundle": {*_FIELDS, "inputs", "typeset"}, "dossier": {*_FIELDS, "bundles"}}
_LIBRARIES = {"numpy": "numpy", "python-flint": "flint"}  # those that the verdicts' arithmetic rests on


def created() -> str:
    """Now, or SOURCE_DATE_EPOCH where it is set."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError("it must be a whole number of seconds since 1970, or unset", "SOURCE_DATE_EPOCH") from None
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def new_manifest(kind: Kind, **fields: Any) -> bytes:
    versions = {"envcert": __version__, "python": platform.python_version()}
    versions |= {name: import_module(module).__version__ for name, module in _LIBRARIES.items()}
    manifest = {"envcert": kind, "format": FORMAT, "created": created(), "versions": versions, "build": build()}
    return (json.dumps(manifest | fields, indent=2, ensure_ascii=False) + "\n").encode()


def read_json(content: bytes, name: str) -> Json:
    """A JSON object without repeated keys, which readers would resolve in different ways."""

    def unique(pairs: list[tuple[str, Any]]) -> Json:
        if len(dict(pairs)) != len(pairs):
            raise ValueError("a key is repeated")
        return dict(pairs)

    try:
        document = json.loads(content, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise VerificationError(f"{name} is not valid JSON ({error})") from None
    if not isinstance(document, dict):
        raise VerificationError(f"{name} is not a JSON object")
    return document


def read_manifest(content: bytes) -> Json:
    """The fields that cannot be derived again are held to their form, as the reports print them."""
    manifest = read_json(content, MANIFEST)
    if manifest.get("envcert") not in ("bundle", "dossier"):
        raise VerificationError(f"{MANIFEST} describes neither a bundle nor a dossier")
    if manifest.get("format") != FORMAT:
        raise VerificationError(f"its format is {manifest.get('format')}, and this envcert reads {FORMAT}; upgrade it")
    if odd := manifest.keys() ^ _FIELDS_BY_KIND[manifest["envcert"]]:
        raise VerificationError(f"{MANIFEST} has a field too many or too few: {min(odd)}")
    versions = manifest["versions"]
    if not isinstance(versions, dict) or "envcert" not in versions:
        raise VerificationError(f"{MANIFEST} has no versions")
    forms = [(r"[\d-]{10}T[\d:]{8}Z", manifest["created"]), ("[0-9a-f]{16}", manifest["build"])]
    forms += [(r"[a-z-]{1,20} \d[\w.+-]{0,39}", f"{name} {version}") for name, version in versions.items()]
    if not all(re.fullmatch(form, str(value)) for form, value in forms):
        raise VerificationError(f"{MANIFEST} has a malformed date, build or version")
    return manifest
