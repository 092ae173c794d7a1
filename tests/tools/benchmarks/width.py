"""Every feature on a small and a large input, through Python and as whole commands, by CPU time and peak memory."""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
ENVCERT = [sys.executable, "-m", "envelope_cli"]
VERDICTS = {0: "pass", 1: "fail", 3: "undecided"}
WAYS = ["python", "command", "verify", "dossier"]


def this_module(function):
    """A child's peak memory counts that of its parent, so all that needs NumPy runs in a child."""
    return [sys.executable, "-c", f"import sys, {__name__} as width; width.{function.__name__}(*sys.argv[1:])"]


def write_jobs(folder, only):
    from tests.tools.benchmarks.width_inputs import FEATURES

    for name, (write, counted, sizes) in FEATURES.items():
        for size in sizes:
            if re.search(only, label := f"{name}, {size:,} {counted}"):
                place = Path(folder, re.sub(r"\W+", "-", f"{name} {size}"))
                shutil.rmtree(place, ignore_errors=True)
                place.mkdir()
                os.chdir(place)
                Path("job.json").write_text(json.dumps(write(size)))
                print(json.dumps([label, str(place)]))


def call():
    """Do the job of the current folder through Python. Prints the seconds of the call, which writes only an export."""
    import envelope_cli

    job = json.loads(Path("job.json").read_text())
    function, out = getattr(envelope_cli, job["command"]), ["code"] * (job["command"] == "export")
    start = time.process_time()
    outcome = function(*job["arguments"], *out, **job["options"], jobs=1)
    print(time.process_time() - start)
    sys.exit({verdict: code for code, verdict in VERDICTS.items()}.get(getattr(outcome, "verdict", None), not outcome))


def commands(job):
    files = [file for each in job["arguments"] for file in ([each] if isinstance(each, str) else each)]
    files[1:1] = ["--data"] * (job["command"] == "init")
    options = [f"--{name}={value}" for name, value in job["options"].items()]
    found = {
        "python": this_module(call),
        "command": [*ENVCERT, job["command"], *files, *options, "--out=out", "--jobs=1"],
    }
    if job["command"] != "init":
        found["verify"] = [*ENVCERT, "verify", "out", "--jobs=1"]
        found["dossier"] = [*ENVCERT, "dossier", "out", "--out=dossier", "--jobs=1"]
    return found


def run(command, folder, environment, limit):
    """The exit code, which is negative at the limit, what was printed, CPU seconds and megabytes."""

    def restrict():
        resource.setrlimit(resource.RLIMIT_CPU, (round(limit),) * 2)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    child = subprocess.Popen(command, cwd=folder, env=environment, text=True, preexec_fn=restrict, **pipes)
    printed = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    return os.waitstatus_to_exitcode(status), printed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(folder, environment, ways, limit):
    cells, memory, remark = dict.fromkeys(ways, ""), 0, ""
    for way, command in commands(json.loads(Path(folder, "job.json").read_text())).items():
        if way not in ways:
            continue
        code, printed, seconds, megabytes = run(command, folder, environment, limit)
        memory, remark = max(memory, megabytes), remark or VERDICTS.get(code, "" if code < 0 else printed[-300:])
        if code not in VERDICTS or "Traceback" in printed:
            cells[way], remark = (f"over {limit:g}", remark) if code < 0 else ("error", printed[-300:])
            break
        cells[way] = f"{float(printed.split()[-1]) if way == 'python' else seconds:.2f}"
    return "".join(f"{cell:>9}" for cell in cells.values()) + f"{memory:7.0f}  {remark}"


def measure(only, ways, limit, keep=None):
    """Print a row for each job. The inputs and bundles stay in the folder `keep`, if there is one."""
    print(f"{'CPU seconds':58}" + "".join(f"{way:>9}" for way in ways) + f"{'MB':>7}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(keep or temporary).resolve()
        folder.mkdir(exist_ok=True)
        environment = os.environ | {"PYTHONPATH": str(ROOT), "XDG_CONFIG_HOME": str(folder / "config")}
        listed = subprocess.check_output([*this_module(write_jobs), folder, only], env=environment)
        for label, place in map(json.loads, listed.splitlines()):
            print(f"{label:58}{row(place, environment, ways, limit)}", flush=True)
