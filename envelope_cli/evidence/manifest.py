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

Kind: TypeAlias = Literal["bundle", "dossier"]
Json: TypeAlias = dict[str, Any]

MANIFEST = "manifest.json"
FORMAT = 2
_FIELDS = {"envcert", "format", "created", "versions"}
_FIELDS_BY_FORMAT = {
    1: {"bundle": {"build", "inputs", "typeset"}, "dossier": {"build", "bundles"}},
    2: {"bundle": {"inputs", "replaces_data", "typeset", "as_written"}, "dossier": {"bundles", "objectives"}},
}
_OPTIONAL = {"bundle": {"build", "timeout"}, "dossier": {"project", "names"}}  # which not every writer records
_LIBRARIES = {"numpy": "numpy", "python-flint": "flint"}  # those that the verdicts' arithmetic rests on


def created() -> str:
    """Now, or SOURCE_DATE_EPOCH where it is set."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError("it must be a whole number of seconds since 1970, or unset", "SOURCE_DATE_EPOCH") from None
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def installed_versions() -> dict[str, str]:
    libraries = {name: import_module(module).__version__ for name, module in _LIBRARIES.items()}
    return {"envcert": __version__, "python": platform.python_version(), **libraries}


def new_manifest(kind: Kind, **fields: Any) -> bytes:
    manifest = {"envcert": kind, "format": FORMAT, "created": created(), "versions": installed_versions()}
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
    if type(number := manifest.get("format")) is not int or number not in _FIELDS_BY_FORMAT:
        raise VerificationError(f"its format is {number}, and this envcert reads 1 to {FORMAT}; upgrade it")
    kind = manifest["envcert"]
    due = _FIELDS | _FIELDS_BY_FORMAT[number][kind]
    if odd := (manifest.keys() ^ due) - (_OPTIONAL[kind] - due):
        raise VerificationError(f"{MANIFEST} has a field too many or too few: {min(odd)}")
    if not isinstance(manifest.get("replaces_data", False), bool):
        raise VerificationError(f"{MANIFEST} gives replaces_data as neither true nor false")
    versions = manifest["versions"]
    if not isinstance(versions, dict) or "envcert" not in versions:
        raise VerificationError(f"{MANIFEST} has no versions")
    forms = [(r"[\d-]{10}T[\d:]{8}Z", manifest["created"])]
    forms += [("[0-9a-f]{16,64}", manifest[key]) for key in ("build", "as_written") if key in manifest]
    forms += [(r"[a-z-]{1,20} \d[\w.+-]{0,39}", f"{name} {version}") for name, version in versions.items()]
    if not all(re.fullmatch(form, str(value)) for form, value in forms):
        raise VerificationError(f"{MANIFEST} has a malformed date, hash or version")
    return manifest


def listed_inputs(manifest: Json) -> tuple[list[Json], bool]:
    """A bundle's inputs as the present format lists them, and whether `--data` replaced the spec's own."""
    inputs = manifest["inputs"]
    if manifest["format"] > 1:
        return list(inputs), manifest["replaces_data"]
    listed = [{"role": "spec", "file": inputs["spec"]}]
    listed += [{"role": "model", "file": inputs["model"], "dialect": inputs["dialect"]}]
    listed += [{"role": "data", "file": name} for name in inputs["data"]]
    return listed, inputs["replaces_data"] is True
