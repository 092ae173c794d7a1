"""VNN-LIB instances, decided by envcert and by peers that are given as commands. Each run is a whole process."""

import csv
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

ENVCERT = f"{shlex.quote(sys.executable)} -m envelope_cli check {{property}} {{network}} --no-report --jobs 1"
# The words of VNN-COMP, now and before 2022.
ANSWERS = {"unsat": "unsat", "holds": "unsat", "sat": "sat", "violated": "sat"}


def timed(command, limit, **files):
    """Any answer that starts a line of the file {result}, or else of the output, and the CPU seconds."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        result = Path(folder) / "result"
        words = [word.format(result=result, limit=limit, **files) for word in shlex.split(command)]
        child = subprocess.Popen(
            words,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (round(limit) + 1,) * 2),
        )
        usage = os.wait4(child.pid, 0)[2]
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)  # any workers that it left behind
        output.seek(0)
        text = (result.read_bytes() if result.exists() else output.read()).decode()
    found = re.search(rf"^({'|'.join(ANSWERS)})\b", text, re.MULTILINE)
    return found and ANSWERS[found[1]], usage.ru_utime + usage.ru_stime


def compare(instances, peers, only, limit):
    """`instances` is the competition's CSV file of networks and properties, and `peers` has a command for each name."""
    tools, ratios = {"envcert": ENVCERT + " --timeout {limit}", **peers}, {name: [] for name in (*peers, "the best")}
    print(f"{'instance':44}" + "".join(f"{name:>16}" for name in tools))
    for row in csv.reader(Path(instances).read_text().splitlines()):
        if not row or not re.search(only, label := " ".join(Path(each).stem for each in row[:2])):
            continue
        network, wanted = (Path(instances).parent / each.strip() for each in row[:2])
        runs = {name: timed(command, limit, network=network, property=wanted) for name, command in tools.items()}
        cells = "".join(f"{answer or '-':>9}{seconds:7.2f}" for answer, seconds in runs.values())
        print(
            f"{label:44}{cells}", "DISAGREE" * (len({answer for answer, _ in runs.values()} - {None}) > 1), flush=True
        )
        # A peer that gives up early is left out. One that runs out of time counts as having taken the limit.
        times = {name: min(spent, limit) for name, (answer, spent) in runs.items() if answer or spent >= 0.9 * limit}
        own = times.pop("envcert", limit)
        for name, seconds in (*times.items(), *([("the best", min(times.values()))] if times else [])):
            ratios[name].append(seconds / own)
    for name, found in ratios.items():
        if found:
            print(f"{name} over envcert: {geometric_mean(found):.2f} in the geometric mean of {len(found)}")
