"""Whom to trust: the keys of an OpenSSH `allowed_signers` file, or the local key. Never a key in the bundle."""

import os
import re
import shlex
from base64 import b64decode
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import pairwise

from envelope_cli.errors import InputError, VerificationError
from envelope_cli.evidence.keys import Key, local_key
from envelope_cli.evidence.signature import KEY_TYPE, NAMESPACE, fingerprint
from envelope_cli.formula.source import SourceFile

_ANY_KEY_TYPE = re.compile(r"(ssh|ecdsa|sk)-\S+")
_OPTION = re.compile(r'([\w-]+)(?:="([^"]*)")?(?:,|$)')
_TIME_FORMATS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


@dataclass(frozen=True)
class Signer:
    name: str
    public: bytes
    objection: str = ""  # why the file does not allow this key here and now


@dataclass(frozen=True)
class Trust:
    signers: tuple[Signer, ...]
    otherwise: str  # what to say of any other key

    @classmethod
    def of(cls, file: str | os.PathLike[str] | None, own: Key | None = None) -> "Trust":
        """The keys in the file. Without a file, the local key and `own`."""
        if file is not None:
            return cls(_read_signers(SourceFile.read(file)), f"is not in {file}")
        keys = {"the local key": local_key(), "your key": own}
        return cls(
            tuple(Signer(name, key.public) for name, key in keys.items() if key),
            "is not your local key; get the signer's public key from them, and name it with --signers FILE",
        )

    def name(self, public: bytes) -> str:
        """Who holds this key. Raises VerificationError unless it is trusted."""
        matches = [signer for signer in self.signers if signer.public == public]
        for signer in matches:
            if not signer.objection:
                return signer.name
        objection = matches[0].objection if matches else self.otherwise
        raise VerificationError(f"the signer is not trusted: the key {fingerprint(public)} {objection}")


def _read_signers(source: SourceFile) -> tuple[Signer, ...]:
    signers = []
    for number, line in enumerate(map(str.strip, source.text.split("\n")), 1):
        if line and not line.startswith("#"):
            try:
                signers.append(_read_line(line))
            except ValueError as error:
                form = f"a line reads: NAME [OPTIONS] {KEY_TYPE} AAAA..."
                raise InputError(f"{error}; {form}", source.name, number) from None
    if not signers:
        raise InputError(f"it lists no key; add a line such as: NAME {KEY_TYPE} AAAA...", source.name, 1)
    return tuple(signers)


def _read_line(line: str) -> Signer:
    fields = re.findall(r'(?:"[^"]*"|[^\s"])+', line)
    for position, (kind, key) in enumerate(pairwise(fields[:4])):
        if _ANY_KEY_TYPE.fullmatch(kind) and key.startswith("AAAA"):
            # The line of a .pub file has no name before the key, but may have a comment after it.
            name = shlex.split(fields[0])[0] if position else " ".join(fields[2:]) or "an unnamed key"
            return Signer(name, b64decode(key, validate=True), _objection(fields[1]) if position == 2 else "")
    raise ValueError("there is no public key here")


def _objection(options: str) -> str:
    if _OPTION.sub("", options):
        raise ValueError("the options are malformed")
    for option, value in _OPTION.findall(options):
        match option.lower():
            case "cert-authority":
                return "is listed only as a certificate authority"
            case "namespaces":
                hits = [each for each in value.split(",") if fnmatchcase(NAMESPACE, _glob(each.removeprefix("!")))]
                if not hits or any(each.startswith("!") for each in hits):
                    return f"is not allowed for the namespace {NAMESPACE}"
            case "valid-after":
                if datetime.now().astimezone() < _moment(value):
                    return f"is not valid before {value}"
            case "valid-before":
                if datetime.now().astimezone() > _moment(value):
                    return f"expired on {value}"
            case _:
                raise ValueError(f"the option {option} is unknown")
    return ""


def _glob(pattern: str) -> str:
    """OpenSSH patterns have `*` and `?`, but no character classes."""
    return pattern.replace("[", "[[]")


def _moment(text: str) -> datetime:
    """OpenSSH's YYYYMMDD[HHMM[SS]], in local time or, with a final Z, in UTC."""
    digits = text.removesuffix("Z")
    form = _TIME_FORMATS.get(len(digits), "%Y%m%d") + ("" if digits == text else "%z")
    return datetime.strptime(text, form).astimezone()
