"""An `allowed_signers` file trusts a key exactly where `ssh-keygen -Y verify` does under some name."""

import subprocess
import time

import pytest

from envelope_cli import InputError, VerificationError, verify
from envelope_cli.evidence import keys, signature
from envelope_cli.evidence.signers import Trust
from tests.support.evidence import program

NAMES = ["ann", "o'brien", "Ann Lee", "bob", "a", "x@example.org", "a\\b", "[ann]", "'ann'"]
OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
# Each line, with the name that it gives the key or the cause for which it does not trust it.
TRUSTING = {
    "ann KEY": "ann",
    "# The team\n\n \tann\tKEY it's \"hers\r": "ann",
    "o'brien KEY": "o'brien",
    "'ann' KEY": "'ann'",
    "a\\b KEY": "a\\b",
    "[ann] KEY": "[ann]",
    '"Ann Lee" KEY': "Ann Lee",
    'A"nn Lee"KEY': "Ann Lee",
    "ann,bob,!bob KEY": "ann",
    "*@example.org,!bob KEY": "*@example.org",
    "*,!? KEY": "*",
    "a*,!a?* KEY": "a*",
    'ann namespaces="git,envcert-*" KEY': "ann",
    'ann namespaces="a \\" b,envcert-evidence-v?" KEY': "ann",
    'ann ,valid-after="20200101",,VALID-BEFORE="29990101120000Z" KEY': "ann",
    'ann valid-after="20200230z",valid-before="99991231UTC" KEY': "ann",
    'ann valid-before="20200101" KEY\nbob KEY': "bob",
    f'bob expires="1" {OTHER_KEY}\nann KEY': "ann",
}
REFUSING = {
    f"ann {OTHER_KEY} KEY": "is not in",
    "!ann KEY": "for no one",
    "ann,!ann KEY": "for no one",
    "ann,a*,!a* KEY": "for no one",
    '"" KEY': "for no one",
    'ann namespaces="git" KEY': "namespace",
    'ann namespaces="" KEY': "namespace",
    'ann namespaces="git, envcert-evidence-v1" KEY': "namespace",
    'ann namespaces="*,!envcert-evidence-v1" KEY': "namespace",
    'ann valid-before="20200101" KEY': "expired",
    'ann valid-after="299901011200" KEY': "not valid before",
    "ann cert-authority KEY": "certificate authority",
}
MISTAKEN = {
    '"ann KEY': "no public key",
    "'Ann Lee' KEY": "malformed",
    "Ann Lee KEY": "the option Lee is unknown",
    "ann namespaces=* KEY": "malformed",
    "ann namespaces='*' KEY": "malformed",
    'ann namespaces="*", KEY': "malformed",
    "ann namespaces KEY": "takes one value",
    'ann namespaces="*",namespaces="*" KEY': "stands once",
    'ann valid-after="2020011" KEY': "is no time",
    'ann valid-after="20201301" KEY': "is no time",
    'ann valid-after="19700101Z" KEY': "is no time",
    'ann valid-after="20200101+0100" KEY': "is no time",
    "ann ssh-rsa BLOB": "not of the type",
    f'# One\nann expires="1" KEY\nbob {OTHER_KEY}': ":2: the option expires is unknown",
}


@pytest.fixture
def signers(original, tmp_path):
    """Writes a file, and says whether OpenSSH then accepts the bundle."""

    def write(text):
        kind, blob, *_ = keys.local_key_path().with_suffix(".pub").read_text().split()
        path = tmp_path / "allowed_signers"
        path.write_text(text.replace("KEY", f"{kind} {blob}").replace("BLOB", blob) + "\n")
        command = [program("ssh-keygen"), "-Y", "verify", "-f", path, "-n", signature.NAMESPACE]
        command += ["-s", original / "SHA256SUMS.sig", "-I"]
        sums = (original / "SHA256SUMS").read_bytes()
        return path, any(not subprocess.run([*command, n], input=sums, capture_output=True).returncode for n in NAMES)

    return write


def holder(path):
    return Trust.of(path).name(keys.local_key().public)


@pytest.mark.parametrize("text", TRUSTING)
def test_a_line_that_openssh_accepts_names_the_signer(signers, text):
    path, accepted = signers(text)
    assert (accepted, holder(path)) == (True, TRUSTING[text])


@pytest.mark.parametrize("text", REFUSING | MISTAKEN)
def test_a_line_that_openssh_does_not_accept_trusts_no_one(signers, text):
    path, accepted = signers(text)
    assert not accepted
    with pytest.raises(VerificationError if text in REFUSING else InputError, match=(REFUSING | MISTAKEN)[text]):
        holder(path)


@pytest.mark.parametrize(
    ("zone", "ending", "valid"), [("EAST-9", "", False), ("WEST+9", "", True), ("EAST-9", "Z", True)]
)
def test_a_time_is_local_unless_it_is_marked(signers, monkeypatch, zone, ending, valid):
    soon = time.strftime("%Y%m%d%H%M", time.gmtime(time.time() + 3 * 3600))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        path, accepted = signers(f'ann valid-before="{soon}{ending}" KEY')
        objection = Trust.of(path).signers[0].objection
    time.tzset()
    assert accepted == (not objection) == valid


def test_a_signers_file_replaces_the_local_key_and_its_mistakes_are_bad_input(original, tmp_path):
    (tmp_path / "key.pub").write_text(f"{OTHER_KEY} someone\n")
    with pytest.raises(VerificationError, match="not trusted"):
        verify(original, signers=tmp_path / "key.pub")
    (tmp_path / "signers").write_text(f"bob {OTHER_KEY}\nann\n")
    with pytest.raises(InputError, match="signers:2: there is no public key"):
        verify(original, signers=tmp_path / "signers")
    assert verify(original, signers=keys.local_key_path().with_suffix(".pub")).kind == "bundle"


@pytest.mark.parametrize("pattern", ["*", "SHA256SUMS.sig", "rows.csv", "report.md"])
def test_converted_line_ends_are_named_with_the_remedy(copy, pattern):
    for path in filter(lambda path: path.is_file(), copy.rglob(pattern)):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    with pytest.raises(VerificationError, match=r"CRLF.*-text` in \.gitattributes"):
        verify(copy)
