import signal
import sys

import pytest

from envelope_cli import cli
from tests.support.evidence import write_case


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run the command in this process, in a folder with the small case."""
    write_case(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "_tune_process", lambda: None)
    handler = signal.getsignal(signal.SIGTERM)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["envcert", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capfd.readouterr()

    yield command
    signal.signal(signal.SIGTERM, handler)
