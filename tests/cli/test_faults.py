"""Whatever happens while a bundle is written, the earlier one survives and nothing else is touched."""

import errno
import itertools
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from envelope_cli import InputError, VerificationError, check, verify
from envelope_cli.cli import ci
from envelope_cli.evidence import checksums, keys, publish
from tests.support.evidence import contents, envcert, write_case

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def small_bundle(text):
    files = {"manifest.json": b'{"envcert": "bundle"}', "inputs/model.txt": text.encode()}
    return checksums.sealed(files, keys.signing_key())


def in_a_process(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def publish_with_fault(out, files, step, fault):
    """Strike just before the given file operation."""
    steps = itertools.count()

    def strike(event, arguments):
        if event.startswith(("open", "os.", "shutil.", "ctypes.")) and next(steps) == step:
            if fault == "full disk":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            signal.raise_signal(signal.SIGKILL if fault == "kill" else signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(strike)
    try:
        publish.publish(out, "bundle", files)
    except (KeyboardInterrupt, InputError):
        os._exit(1)
    os._exit(0 if next(steps) <= step else 1)


@pytest.mark.parametrize("fault", ["kill", "Ctrl-C", "full disk"])
def test_a_fault_at_any_step_leaves_a_whole_bundle(tmp_path, fault):
    earlier, later = small_bundle("earlier"), small_bundle("later")
    survivors = []
    for step in itertools.count():
        out = tmp_path / str(step) / "out"
        publish.publish(out, "bundle", earlier)
        (out.parent / "notes.txt").write_text("mine")
        code = exit_code(in_a_process(publish_with_fault, out, later, step, fault))
        survivors.append([earlier, later].index(contents(out)))
        assert (out.parent / "notes.txt").read_text() == "mine"
        if fault == "Ctrl-C" or (fault == "full disk" and contents(out) == earlier):
            assert sorted(path.name for path in out.parent.iterdir()) == ["notes.txt", "out"]
        if code == 0:
            break
    assert (survivors[0], survivors[-1]) == (0, 1)


def test_no_half_written_bundle_verifies(original, tmp_path):
    files = {name: data for name, data in contents(original).items() if not name.startswith("SHA256SUMS")}
    for name, content in checksums.sealed(files, keys.signing_key()).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content[: len(content) // 2])
        with pytest.raises(VerificationError):
            verify(tmp_path)
        (tmp_path / name).write_bytes(content)
    assert verify(tmp_path).verdict == "fail"


def test_a_write_that_fails_keeps_the_verdict_and_the_earlier_bundle(copy, tmp_path):
    before = contents(copy)
    run = envcert(
        *("check", *write_case(tmp_path, model="1.5"), "--out", copy, "--junit", tmp_path / "junit.xml"),
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert run.returncode == 2
    assert "cannot write the bundle" in run.stderr
    assert "FAIL" in run.stdout
    assert "<failure" in (tmp_path / "junit.xml").read_text()
    assert contents(copy) == before
    assert not list(tmp_path.glob(".*"))


def expect_read_only(out, files):
    if os.geteuid() == 0:
        os.setuid(65534)  # root may write anywhere
    with pytest.raises(InputError, match="read-only"):
        publish.require_usable(out, "bundle")
    with pytest.raises(InputError, match="cannot write"):
        publish.publish(out, "bundle", files)


def test_a_read_only_folder_is_refused():
    with tempfile.TemporaryDirectory() as name:
        out, earlier = Path(name, "out"), small_bundle("earlier")
        publish.publish(out, "bundle", earlier)
        out.parent.chmod(0o555)
        assert exit_code(in_a_process(expect_read_only, out, small_bundle("later"))) == 0
        assert contents(out) == earlier


def publish_often(out, files):
    for _ in range(40):
        publish.publish(out, "bundle", files)


def test_runs_into_one_folder_all_succeed_and_one_stays_whole(tmp_path):
    rivals = [small_bundle(str(number)) for number in range(4)]
    processes = [in_a_process(publish_often, tmp_path / "out", files) for files in rivals]
    assert list(map(exit_code, processes)) == [0] * 4
    assert contents(tmp_path / "out") in rivals
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_replacing_works_where_folders_cannot_be_swapped_in_one_step(tmp_path, monkeypatch):
    earlier, later = small_bundle("earlier"), small_bundle("later")
    monkeypatch.setattr(publish, "_RENAME_EXCHANGE", 1 << 20)  # no system knows this flag
    for files in (earlier, later):
        publish.publish(tmp_path / "out", "bundle", files)
    assert contents(tmp_path) == checksums.placed("out", later)


def test_only_abandoned_drafts_are_cleared_away(tmp_path, monkeypatch):
    draft = tmp_path / f".out.draft-{'0' * 16}"
    draft.mkdir()
    publish.publish(tmp_path / "out", "bundle", small_bundle("first"))
    assert draft.exists()
    monkeypatch.setattr(publish, "ABANDONED_SECONDS", -1)
    publish.publish(tmp_path / "out", "bundle", small_bundle("second"))
    assert not draft.exists()


@pytest.mark.parametrize(
    ("name", "cause"), [("notes.txt", "was added"), ("report.md", "was changed"), ("inputs/more.csv", "was added")]
)
def test_a_bundle_that_holds_the_users_work_is_not_replaced(copy, tmp_path, name, cause):
    (copy / name).write_text("mine")
    before = contents(copy)
    with pytest.raises(InputError, match=f"{name} {cause}"):
        check(*write_case(tmp_path), out=copy)
    assert contents(copy) == before


def test_nothing_is_written_into_signed_evidence(copy, tmp_path):
    with pytest.raises(InputError, match="bundle is signed"):
        check(*write_case(tmp_path), out=copy / "deeper/out")
    with pytest.raises(InputError, match="bundle is signed"):
        ci.require_usable(copy / "junit.xml", None)
    assert verify(copy).verdict == "fail"


def test_other_folders_and_files_are_not_replaced(tmp_path, monkeypatch):
    spec, model = write_case(tmp_path)
    before = contents(tmp_path)
    for out, cause in [(tmp_path, "other files"), (model, "is a file"), (model / "out", "is a file")]:
        with pytest.raises(InputError, match=cause):
            check(spec, model, out=out)
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    with pytest.raises(InputError, match="working folder"):
        check(spec, model, out=".")
    assert contents(tmp_path) == before
