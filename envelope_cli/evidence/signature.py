"""OpenSSH file signatures with Ed25519, as `ssh-keygen -Y sign` makes them (OpenSSH's PROTOCOL.sshsig)."""

import hashlib
import re
import textwrap
from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from envelope_cli.errors import VerificationError

NAMESPACE = "envcert-evidence-v1"
KEY_TYPE = "ssh-ed25519"
_MAGIC = b"SSHSIG"
_HEADER = _MAGIC + (1).to_bytes(4)
_ARMOUR = "-----BEGIN SSH SIGNATURE-----\n{}\n-----END SSH SIGNATURE-----\n"


def _pack(*fields: bytes) -> bytes:
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def _unpack(blob: bytes) -> list[bytes]:
    fields, start = [], 0
    while start < len(blob):
        end = start + 4 + int.from_bytes(blob[start : start + 4])
        if end > len(blob):
            raise ValueError("a field is cut short")
        fields.append(blob[start + 4 : end])
        start = end
    return fields


def _signed_part(message: bytes, algorithm: bytes) -> bytes:
    return _MAGIC + _pack(NAMESPACE.encode(), b"", algorithm, hashlib.new(algorithm.decode(), message).digest())


def public_blob(key: Ed25519PrivateKey) -> bytes:
    """The public key in OpenSSH's wire form, which a `.pub` file holds in Base64."""
    return _pack(KEY_TYPE.encode(), key.public_key().public_bytes_raw())


def fingerprint(blob: bytes) -> str:
    return "SHA256:" + b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")


def sign(message: bytes, key: Ed25519PrivateKey) -> bytes:
    signature = _pack(KEY_TYPE.encode(), key.sign(_signed_part(message, b"sha512")))
    blob = _HEADER + _pack(public_blob(key), NAMESPACE.encode(), b"", b"sha512", signature)
    return _ARMOUR.format(textwrap.fill(b64encode(blob).decode(), 70)).encode()


def signer_of(message: bytes, armoured: bytes) -> bytes:
    """The public key that signed the message. Whether to trust it is the caller's question."""
    try:
        body = re.fullmatch(_ARMOUR.format("(.*)"), armoured.decode("ascii"), re.DOTALL)
        blob = b64decode(body[1]) if body else b""
        if not blob.startswith(_HEADER):
            raise ValueError("no signature")
        public, namespace, _, algorithm, signature = _unpack(blob.removeprefix(_HEADER))
        if namespace != NAMESPACE.encode():
            raise VerificationError(f"the signature was made for another purpose than {NAMESPACE}")
        key_type, *key = _unpack(public)
        signature_type, *raw = _unpack(signature)
        if {key_type, signature_type} != {KEY_TYPE.encode()} or algorithm not in (b"sha256", b"sha512"):
            raise VerificationError("the signature was not made with an Ed25519 key")
        (key_bytes,), (signature_bytes,) = key, raw
        Ed25519PublicKey.from_public_bytes(key_bytes).verify(signature_bytes, _signed_part(message, algorithm))
    except ValueError:
        raise VerificationError("SHA256SUMS.sig is not an OpenSSH signature") from None
    except InvalidSignature:
        raise VerificationError("the signature does not match SHA256SUMS, so one of them was changed") from None
    return public
