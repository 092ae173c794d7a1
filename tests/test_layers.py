"""Imports run one way, and each job loads only what it needs."""

import ast
import re
import subprocess
import sys
import zipfile
from collections import defaultdict
from graphlib import TopologicalSorter

from tests.support.evidence import EXAMPLE, ROOT, contents, envcert, write_case

PACKAGE = ROOT / "envelope_cli"
# From the lowest to the highest. A package or module may import only from the layers before its own.
LAYERS = [
    {"errors", "text", "records", "run", "progress", "heuristics", "__version__"},
    {"expr", "parallel"},
    {"exact"},
    {"formula", "estimate"},
    {"spec"},
    {"kernel"},
    {"accuracy"},
    {"result", "search"},
    {"report"},
    {"evidence"},
    {"codegen", "objects"},
    {"api"},
    {"discover", "projects"},
    {"cli", "__init__"},
    {"__main__"},
]
LEVELS = {name: level for level, layer in enumerate(LAYERS) for name in layer}
TRUSTED = {"expr", "exact", "formula", "spec", "kernel", "accuracy"}
FORBIDDEN = {
    **dict.fromkeys(TRUSTED, ("envelope_cli.estimate.", "envelope_cli.parallel.", "sympy.", "mpmath.", "jinja2.")),
    **dict.fromkeys(("report", "evidence"), ("envelope_cli.search.",)),
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would slip past this test"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules():
    """Each module's path within the package, and the names that it imports."""
    return {path.relative_to(PACKAGE).with_suffix("").parts: list(imports(path)) for path in PACKAGE.rglob("*.py")}


def own(name):
    return tuple(name.split(".")[1:]) if name.startswith("envelope_cli.") else ()


def test_imports_run_one_way():
    faults = [
        f"{'.'.join(module)} imports {name}"
        for module, names in modules().items()
        for name in names
        if f"{name}.".startswith(FORBIDDEN.get(module[0], ()))
        or (own(name) and own(name)[0] != module[0] and LEVELS[own(name)[0]] >= LEVELS[module[0]])
    ]
    assert faults == []


def test_no_cycle_runs_through_a_sub_package():
    """A sub-package counts as one. A module that lies directly in a package counts alone."""

    def unit(parts):
        exists = (PACKAGE / "/".join(parts[:2])).with_suffix(".py").exists() or (PACKAGE / "/".join(parts[:2])).is_dir()
        return ".".join(parts[:2]) if exists else f"{parts[0]}.__init__"

    needs = defaultdict(set)
    for module, names in modules().items():
        if any(path.is_dir() and path.name != "__pycache__" for path in (PACKAGE / module[0]).glob("*")):
            needs[unit(module)] |= {unit(own(name)) for name in names if own(name)[:1] == module[:1]} - {unit(module)}
    assert {"kernel.rules", "kernel.proof"} <= needs["kernel.clauses"]
    TopologicalSorter(needs).prepare()


def loaded(*arguments):
    run = envcert(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert run.returncode in (0, 1)
    return set(re.findall(r"\| +([\w.]+)$", run.stderr, re.MULTILINE))


def test_verify_never_loads_the_search(sailplanes):
    names = loaded("verify", sailplanes / "dossier")
    assert "envelope_cli.kernel.checker" in names
    assert not names & {"envelope_cli.search", "envelope_cli.estimate", "sympy", "mpmath"}


def test_a_check_without_a_bundle_loads_nothing_for_one(tmp_path):
    names = loaded("check", *write_case(tmp_path), "--no-report")
    assert "envelope_cli.search" in names
    assert not names & {"envelope_cli.report.templating", "cryptography", "rich", "pint", "onnx"}


def test_a_wheel_has_the_templates_and_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert contents(tmp_path / "site/envelope_cli/templates") == contents(ROOT / "templates")
    # `python -m` looks in the working folder first.
    envcert(
        "check", EXAMPLE / "spec.yaml", EXAMPLE / "symbolic.txt", "--out", "../out", cwd=tmp_path / "site", check=True
    )
    assert (tmp_path / "out/report.html").exists()
