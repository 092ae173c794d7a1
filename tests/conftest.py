import os
import shutil

import pytest

import envelope_cli
from tests.support.evidence import EXAMPLE, write_case


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """The tests' own configuration folder, so that the user's key and the CI run's page are left alone."""
    home = tmp_path_factory.getbasetemp() / "evidence-home"
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("ENVCERT_", "GITHUB_", "SOURCE_DATE"))]:
            patch.delenv(name)
        patch.setenv("XDG_CONFIG_HOME", str(home))
        yield


@pytest.fixture(scope="session")
def original(isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    envelope_cli.check(*write_case(folder), out=folder / "bundle")
    return folder / "bundle"


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original, tmp_path / "bundle")


@pytest.fixture(scope="session")
def sailplanes(isolated, tmp_path_factory):
    """A passing bundle, a failing one, and their dossier."""
    folder = tmp_path_factory.mktemp("sailplanes")
    for model in ("symbolic", "rippled"):
        envelope_cli.check(EXAMPLE / "spec.yaml", EXAMPLE / f"{model}.txt", out=folder / model)
    envelope_cli.dossier([folder / "symbolic", folder / "rippled"], folder / "dossier")
    return folder


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """An empty working folder, and a configuration folder of the test's own."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
