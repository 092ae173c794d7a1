"""Whom to trust: the keys of an OpenSSH `allowed_signers` file, or the local key. Never a key in the bundle.

The file means what ssh-keygen(1) says under ALLOWED SIGNERS: a key is trusted if `ssh-keygen -Y verify` would accept
it now under some name. The line of a `.pub` file, which has no name, is taken as well.
"""

import calendar
import os
import re
import time
from base64 import b64decode
from fnmatch import fnmatchcase

from envelope_cli.errors import InputError, VerificationError
from envelope_cli.evidence.keys import Key, local_key
from envelope_cli.evidence.signature import KEY_TYPE, NAMESPACE, fingerprint
from envelope_cli.formula.source import SourceFile
from envelope_cli.records import record

_FORM = f"NAME [OPTIONS] {KEY_TYPE} AAAA..."
_KEY = r"(?P<type>(?:ssh|ecdsa|sk)-\S+)[ \t]+(?P<key>AAAA\S+)(?:[ \t]+(?P<comment>.*))?"
_QUOTED = r'"(?:\\"|[^"])*+"'
# The names end at white space, or at the close of their one pair of double quotes. An apostrophe is a plain character.
_NAMES = r'(?P<names>[^ \t"]*"[^"]*"|[^ \t"]+(?=[ \t]))[ \t]*'
_LINE = re.compile(rf'{_NAMES}(?:(?P<options>(?:{_QUOTED}|[^ \t"])++)[ \t]+)??{_KEY}', re.ASCII)
_OPTION = re.compile(rf",*([\w-]+)(?:=({_QUOTED}))?(?=,|$)", re.ASCII)
_TIME = re.compile(
    r"(\d{4})(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(?:([01]\d|2[0-3])([0-5]\d)([0-5]\d|6[01])?)?(Z|UTC)?",
    re.ASCII | re.IGNORECASE,
)


@record
class Signer:
    name: str
    public: bytes
    objection: str = ""  # why the file does not allow this key here and now


@record
class Trust:
    signers: tuple[Signer, ...]
    otherwise: str  # what to say of any other key
    mistake: InputError | None = None  # the first line that could not be read, and so trusts no one

    @classmethod
    def of(cls, file: str | os.PathLike[str] | None, own: Key | None = None) -> "Trust":
        """The keys in the file. Without a file, the local key and `own`."""
        if file is not None:
            return _read_signers(SourceFile.read(file))
        keys = {"the local key": local_key(), "your key": own}
        return cls(
            tuple(Signer(name, key.public) for name, key in keys.items() if key),
            "is not your local key; get the signer's public key from them, and name it with --signers FILE",
        )

    def name(self, public: bytes) -> str:
        """Who holds this key. Unless it is trusted, raises VerificationError, or InputError for a faulty file."""
        matches = [signer for signer in self.signers if signer.public == public]
        for signer in matches:
            if not signer.objection:
                return signer.name
        if self.mistake:
            raise self.mistake
        objection = matches[0].objection if matches else self.otherwise
        raise VerificationError(f"the signer is not trusted: the key {fingerprint(public)} {objection}")


def _read_signers(source: SourceFile) -> Trust:
    signers, mistake = [], None
    for number, line in enumerate((line.strip(" \t") for line in source.text.split("\n")), 1):
        if line and not line.startswith("#"):
            try:
                signers.append(_read_line(line))
            except ValueError as error:
                mistake = mistake or InputError(f"{error}; a line reads: {_FORM}", source.name, number)
    if not signers:
        raise mistake or InputError(f"it lists no key; add a line such as: NAME {KEY_TYPE} AAAA...", source.name, 1)
    return Trust(tuple(signers), f"is not in {source.name}", mistake)


def _read_line(line: str) -> Signer:
    if found := re.fullmatch(_KEY, line, re.ASCII):
        return Signer(found["comment"] or "an unnamed key", _public_key(found))
    if not (found := _LINE.fullmatch(line)):
        raise ValueError("there is no public key after one name, or a double quote is not closed")
    patterns = found["names"].replace('"', "")
    names = [each for each in patterns.split(",") if _admits_someone(each, patterns)]
    objection = _objection(_options(found["options"] or ""))
    return Signer(",".join(names), _public_key(found), objection if names else f"is listed for no one, as {patterns}")


def _public_key(found: re.Match[str]) -> bytes:
    key, kind = b64decode(found["key"], validate=True), found["type"].encode()
    if not key.startswith(len(kind).to_bytes(4) + kind):
        raise ValueError(f"the key is not of the type {found['type']}")
    return key


def _matches(name: str, patterns: str) -> bool:
    """Whether a name fits one of the patterns, and none that `!` negates. Only `*` and `?` are wildcards."""
    hits = [each for each in patterns.split(",") if fnmatchcase(name, each.removeprefix("!").replace("[", "[[]"))]
    return bool(hits) and not any(each.startswith("!") for each in hits)


def _admits_someone(pattern: str, patterns: str) -> bool:
    """Whether the list accepts this pattern's shortest name, or a long one that no pattern spells out."""
    examples = [pattern.replace("?", "\0").replace("*", "\0" * length) for length in (0, patterns.count("?") + 1)]
    return not pattern.startswith("!") and any(name and _matches(name, patterns) for name in examples)


def _options(text: str) -> dict[str, str]:
    if _OPTION.sub("", text):
        raise ValueError('the options are malformed: join them by commas alone, and put each value in "double quotes"')
    options: dict[str, str] = {}
    for option, value in _OPTION.findall(text):
        name = option.lower()
        if name not in ("cert-authority", "namespaces", "valid-after", "valid-before"):
            raise ValueError(f"the option {option} is unknown")
        if name != "cert-authority" and (name in options or not value):
            raise ValueError(f"the option {option} takes one value, and stands once")
        options[name] = value[1:-1]
    return options


def _objection(options: dict[str, str]) -> str:
    now = int(time.time())
    after, before = (_moment(options[name]) if name in options else now for name in ("valid-after", "valid-before"))
    if "cert-authority" in options:
        return "is listed only as a certificate authority"
    if not _matches(NAMESPACE, options.get("namespaces", "*")):
        return f"is not allowed for the namespace {NAMESPACE}"
    if now < after:
        return f"is not valid before {options['valid-after']}"
    return f"expired on {options['valid-before']}" if now > before else ""


def _moment(text: str) -> int:
    """Seconds since 1970 of a time in the local zone, or in UTC if Z or UTC follows."""
    if found := _TIME.fullmatch(text):
        year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:-1])
        fields = (year, month, day, hour, minute, second, 0, 0, -1)
        if (seconds := calendar.timegm(fields) if found[7] else int(time.mktime(fields))) > 0:
            return seconds
    raise ValueError(f"{text} is no time after 1970 of the form YYYYMMDD[HHMM[SS]][Z]")
