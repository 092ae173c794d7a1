"""Prove that a model stays inside its behaviour envelope."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from envelope_cli.run import collecting_seldom

if TYPE_CHECKING:
    from envelope_cli.api import check, dossier, export, verify
    from envelope_cli.discover.api import fit, init, select
    from envelope_cli.errors import InputError, VerificationError
    from envelope_cli.projects.api import suite
    from envelope_cli.result import Result

__version__ = "0.3.0"
__all__ = [
    "InputError",
    "Result",
    "VerificationError",
    "check",
    "dossier",
    "export",
    "fit",
    "init",
    "select",
    "suite",
    "verify",
]

# Loaded on first use, so that importing the trusted base loads nothing else.
_HOMES = {
    "check": "api",
    "dossier": "api",
    "export": "api",
    "verify": "api",
    "init": "discover.api",
    "select": "discover.api",
    "fit": "discover.api",
    "suite": "projects.api",
    "InputError": "errors",
    "VerificationError": "errors",
    "Result": "result",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with collecting_seldom():
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
