"""The register of releases, each with the edition of its document templates. No other templates are ever run."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

from envelope_cli import __version__
from envelope_cli.errors import VerificationError
from envelope_cli.report import templating
from envelope_cli.report.wording import TEMPLATES

REGISTER = TEMPLATES / "editions.txt"


class Release(NamedTuple):
    edition: str
    version: str


def edition(templates: Mapping[str, bytes]) -> str:
    named = (f"{name}\0".encode() + sha256(templates[name]).digest() for name in sorted(templates))
    return sha256(b"".join(named)).hexdigest()


def current() -> Release:
    return Release(edition(templating.installed()), __version__)


def released() -> list[Release]:
    return [Release(*entry) for entry in re.findall(r"(?m)^([0-9a-f]{64}) (\S+)", REGISTER.read_text("utf-8"))]


def is_earlier(templates: Mapping[str, bytes], version: str) -> bool:
    """Whether these are of a registered release other than this one. Refuses templates that are not envcert's own."""
    release = Release(edition(templates), version)
    if release.edition not in {each.edition for each in (current(), *released())}:
        raise VerificationError("its templates are not envcert's own: they were changed, or come from a later release")
    return release != current() and release in released()
