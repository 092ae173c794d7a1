"""The signing key: one that the user names, or a local one that is made on first use."""

import os
import sys
from base64 import b64encode
from contextlib import suppress
from dataclasses import field
from getpass import getpass
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from platformdirs import user_config_path

from envelope_cli.errors import InputError
from envelope_cli.evidence.signature import KEY_TYPE, fingerprint, public_blob
from envelope_cli.records import record

KEY_VARIABLE = "ENVCERT_KEY"
PASSPHRASE_VARIABLE = "ENVCERT_KEY_PASSPHRASE"
MAX_KEY_BYTES = 1 << 16
_REMEDY = "name an OpenSSH Ed25519 private key file, such as `ssh-keygen -t ed25519` makes"


@record
class Key:
    private: Ed25519PrivateKey = field(repr=False)
    is_new: bool = False  # the local key, made just now

    @property
    def public(self) -> bytes:
        return public_blob(self.private)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.public)


def local_key_path() -> Path:
    return user_config_path("envcert", appauthor=False) / "signing_key"


def signing_key(named: str | os.PathLike[str] | None = None) -> Key:
    """The named key, else the one in ENVCERT_KEY, else the local one. A named key that is unusable is an error."""
    if named is not None:
        return _read_named(os.fspath(named), "--key")
    if KEY_VARIABLE in os.environ:
        return _read_named(os.environ[KEY_VARIABLE], KEY_VARIABLE)
    return local_key() or _make_local_key()


def local_key() -> Key | None:
    path = local_key_path()
    if not os.access(path, os.F_OK):
        return None
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise InputError("other users can read this signing key; run `chmod 600` on it", str(path))
    return Key(_read(path, str(path)))


def _read_named(name: str, origin: str) -> Key:
    if not name.strip():
        raise InputError(f"it is empty; {_REMEDY}", origin)
    # A CI secret is easily pasted in place of its path, so what may be one is never repeated.
    if "PRIVATE KEY" in name or "\n" in name or (len(name) > 200 and not os.access(name, os.F_OK)):
        raise InputError("it seems to hold a key itself; write the key to a file and give that file's path", origin)
    return Key(_read(Path(name).expanduser(), f"{name} ({origin})"))


def _read(path: Path, shown: str) -> Ed25519PrivateKey:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_KEY_BYTES)
    except OSError as error:
        raise InputError(f"cannot read the signing key ({error.strerror}); {_REMEDY}", shown) from None
    if not content.strip():
        raise InputError(f"the signing key file is empty; {_REMEDY}", shown)
    if content.startswith(b"ssh-"):
        raise InputError("this is a public key; name the private one, usually the same name without .pub", shown)
    try:
        key = serialization.load_ssh_private_key(content, None)
    except TypeError:
        try:
            key = serialization.load_ssh_private_key(content, _passphrase(shown).encode())
        except (ValueError, TypeError):
            raise InputError(f"the passphrase is wrong; retype it or correct {PASSPHRASE_VARIABLE}", shown) from None
    except (ValueError, UnsupportedAlgorithm):
        raise InputError(f"this is not a key that envcert can sign with; {_REMEDY}", shown) from None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"this key is of another type; {_REMEDY}", shown)
    return key


def _passphrase(shown: str) -> str:
    if PASSPHRASE_VARIABLE in os.environ:
        return os.environ[PASSPHRASE_VARIABLE]
    if sys.stdin.isatty():
        with suppress(EOFError):
            return getpass("Passphrase of the signing key: ")
    raise InputError(f"this key needs a passphrase; put it in {PASSPHRASE_VARIABLE}, or run in a terminal", shown)


def _make_local_key() -> Key:
    path, key = local_key_path(), Key(Ed25519PrivateKey.generate(), is_new=True)
    content = key.private.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    public = f"{KEY_TYPE} {b64encode(key.public).decode()}\n"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # The draft is readable by its owner alone, and linking it fails if another run was first.
        with NamedTemporaryFile(dir=path.parent) as draft:
            draft.write(content)
            draft.flush()
            try:
                path.hardlink_to(draft.name)
            except FileExistsError:
                return Key(_read(path, str(path)))
        path.with_suffix(".pub").write_text(public)
    except OSError as error:
        remedy = "name a key with --key, or write no bundle with --no-report"
        raise InputError(f"cannot make the local signing key ({error.strerror}); {remedy}", str(path)) from None
    return key
