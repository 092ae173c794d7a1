import os
import shutil
import stat
import subprocess
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from envelope_cli import InputError, VerificationError, check, parallel, verify
from envelope_cli.evidence import keys, signature
from tests.support.evidence import ROOT, SPEC, contents, envcert, program, write_case


def keygen(path, *options, passphrase="", kind="ed25519"):
    subprocess.run([program("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", path, *options], check=True)
    return path


def local_public_key():
    return keys.local_key_path().with_suffix(".pub").read_text()


def test_openssh_and_sha256sum_alone_check_a_bundle_by_the_reports_own_commands(copy, tmp_path):
    program("ssh-keygen"), program("sha256sum")
    (tmp_path / "allowed_signers").write_text(f"NAME {local_public_key()}")
    commands = (copy / "report.md").read_text().split("```")[-2]

    def passes():
        return subprocess.run(["sh", "-ec", commands], cwd=copy, capture_output=True).returncode == 0

    assert "ssh-keygen -Y verify" in commands
    assert passes()
    (copy / "result.json").write_text("{}")
    assert not passes()


def test_the_signature_is_byte_for_byte_that_of_openssh(tmp_path):
    key = keygen(tmp_path / "key")
    command = ["ssh-keygen", "-Y", "sign", "-f", key, "-n", signature.NAMESPACE]
    theirs = subprocess.run(command, input=b"message", capture_output=True, check=True).stdout
    assert signature.sign(b"message", keys.signing_key(key).private) == theirs
    for_git = subprocess.run([*command[:-1], "git"], input=b"message", capture_output=True, check=True).stdout
    with pytest.raises(VerificationError, match="another purpose"):
        signature.signer_of(b"message", for_git)


def test_a_key_with_a_passphrase(tmp_path, monkeypatch):
    key = keygen(tmp_path / "key", "-a", "1", passphrase="open sesame")
    with pytest.raises(InputError, match="needs a passphrase"):
        keys.signing_key(key)
    for wrong in ("guess", ""):
        monkeypatch.setenv("ENVCERT_KEY_PASSPHRASE", wrong)
        with pytest.raises(InputError, match="passphrase is wrong"):
            keys.signing_key(key)
    monkeypatch.setenv("ENVCERT_KEY_PASSPHRASE", "open sesame")
    assert b64encode(keys.signing_key(key).public).decode() in key.with_suffix(".pub").read_text()


@pytest.mark.parametrize("through", ["option", "variable"])
def test_an_unusable_named_key_never_falls_back_to_the_local_one(tmp_path, monkeypatch, through):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "blank").touch()
    (tmp_path / "junk").write_text("junk")
    secret = keygen(tmp_path / "key").read_text()
    causes = {
        "": "is empty",
        tmp_path / "blank": "is empty",
        tmp_path / "absent": "cannot read",
        tmp_path / "junk": "not a key",
        tmp_path / "key.pub": "public key",
        keygen(tmp_path / "other", kind="ecdsa"): "another type",
        secret: "a key itself",
        b64encode(secret.encode()).decode(): "a key itself",
    }
    for name, cause in causes.items():
        if through == "variable":
            monkeypatch.setenv("ENVCERT_KEY", str(name))
        with pytest.raises(InputError, match=cause) as raised:
            keys.signing_key(name if through == "option" else None)
        assert secret.splitlines()[3] not in str(raised.value)
    assert not (tmp_path / "config").exists()


def test_the_local_key_is_made_once_and_is_private(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(keys.signing_key, [None] * 8))
    assert len({key.public for key in made}) == sum(key.is_new for key in made) == 1
    assert stat.S_IMODE(keys.local_key_path().stat().st_mode) == 0o600
    keys.local_key_path().chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        keys.signing_key()


def test_only_the_local_key_is_trusted_by_default(original, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with pytest.raises(VerificationError, match="not trusted"):
        verify(original)
    assert not list(tmp_path.iterdir())


def test_no_secret_or_home_path_reaches_a_bundle_or_a_log(tmp_path):
    home = tmp_path / "home-of-somebody"
    home.mkdir()
    environment = {"HOME": str(home), "XDG_CONFIG_HOME": "", "GITHUB_ACTIONS": "true"}
    run = envcert("check", *write_case(home), "--out", home / "out", "--junit", home / "j.xml", env=environment)
    assert "Made a new local signing key, ~/" in run.stderr
    secret = next(home.rglob("signing_key")).read_bytes().splitlines()[3]
    for output in [*contents(home / "out").values(), (home / "j.xml").read_bytes(), (run.stdout + run.stderr).encode()]:
        assert b"somebody" not in output
        assert secret not in output


def test_an_input_that_shows_the_home_path_is_pointed_out(tmp_path):
    files = write_case(tmp_path, SPEC.replace("rows.csv", str(tmp_path / "rows.csv")))
    run = envcert("check", *files, "--out", "out", cwd=tmp_path, env={"HOME": str(tmp_path)})
    assert "out/inputs/spec.yaml is an exact copy of your file, and shows your home path" in run.stderr
    showing = [name for name, content in contents(tmp_path / "out").items() if bytes(tmp_path) in content]
    assert showing == ["inputs/spec.yaml"]


def test_workers_change_no_byte_of_a_bundle(tmp_path, monkeypatch):
    started, start = [], parallel.Workers._start
    monkeypatch.setattr(parallel, "START_SECONDS", -1)
    monkeypatch.setattr(parallel.Workers, "_start", lambda self: started.append(self.jobs) or start(self))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    folder = ROOT / "specs" / "a320_drag"
    for jobs in (1, 2):
        check(folder / "spec.yaml", folder / "model.txt", out=tmp_path / str(jobs), jobs=jobs)
    assert started == [2]
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_bundles_are_reproducible_from_any_folder_and_time_zone(sailplanes, tmp_path):
    inputs = sailplanes / "symbolic" / "inputs"
    for jobs in ("1", "2"):
        folder = shutil.copytree(inputs, tmp_path / jobs)
        arguments = [folder / "spec.yaml", "symbolic.txt", "--data", next(folder.glob("*.csv")), "--jobs", jobs]
        environment = {"SOURCE_DATE_EPOCH": "1700000000", "PYTHONHASHSEED": jobs, "TZ": f"UTC+{jobs}"}
        envcert("check", *arguments, "--out", "out", cwd=folder, env=environment, check=True)
    assert contents(tmp_path / "1" / "out") == contents(tmp_path / "2" / "out")
    assert "2023-11-14 22:13:20 UTC" in (tmp_path / "1/out/report.md").read_text()


def test_a_bad_source_date_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "SOURCE_DATE_EPOCH", "yesterday")
    with pytest.raises(InputError, match="SOURCE_DATE_EPOCH"):
        check(*write_case(tmp_path), out=tmp_path / "out")
