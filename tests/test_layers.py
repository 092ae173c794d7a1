"""Imports run one way, and each job loads only what it needs."""

import ast
import re
import subprocess
import sys
import zipfile

from tests.support.evidence import EXAMPLE, ROOT, contents, envcert, write_case

PACKAGE = ROOT / "envelope_cli"
TRUSTED = {"errors", "formula", "spec", "kernel", "accuracy"}
CONSTANTS = {"kernel.exact", "kernel.digits"}
BELOW_API = TRUSTED | {"estimate", "parallel", "search", "text", "result", "evidence"}
MAY_IMPORT = {
    "errors": set(),
    "text": set(),
    "formula": {"errors", *CONSTANTS},
    "spec": {"errors", "formula", *CONSTANTS},
    "kernel": {"errors", "formula", "spec.envelope"},
    "accuracy": {"errors", "formula", "kernel", "spec.envelope"},
    "estimate": {"formula", "kernel"},
    "parallel": {"errors"},
    "result": TRUSTED,
    "search": TRUSTED | {"estimate", "parallel"},
    "evidence": BELOW_API - {"search"} | {"__version__"},
    "api": BELOW_API,
    "discover": BELOW_API | {"api"},
    "cli": BELOW_API | {"api", "discover", "__version__"},
    "__init__": {"api", "discover", "errors", "result"},
    "__main__": {"cli"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would slip past this test"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    faults = []
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        allowed = tuple(f"envelope_cli.{name}." for name in {layer, *MAY_IMPORT[layer]})
        guarded = ("envelope_cli.", "sympy.", "mpmath.") if layer in TRUSTED else "envelope_cli."
        wrong = [
            name for name in imports(path) if f"{name}.".startswith(guarded) and not f"{name}.".startswith(allowed)
        ]
        faults += [f"{path.relative_to(PACKAGE)} imports {name}" for name in wrong]
    assert faults == []


def loaded(*arguments):
    run = envcert(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert run.returncode in (0, 1)
    return set(re.findall(r"\| +([\w.]+)$", run.stderr, re.MULTILINE))


def test_verify_never_loads_the_search(sailplanes):
    modules = loaded("verify", sailplanes / "dossier")
    assert "envelope_cli.kernel.checker" in modules
    assert not modules & {"envelope_cli.search", "envelope_cli.estimate", "sympy", "mpmath"}


def test_a_check_without_a_bundle_loads_nothing_for_one(tmp_path):
    modules = loaded("check", *write_case(tmp_path), "--no-report")
    assert "envelope_cli.search" in modules
    assert not modules & {"jinja2", "cryptography", "rich", "pint", "onnx"}


def test_a_wheel_has_the_templates_and_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert contents(tmp_path / "site/envelope_cli/templates") == contents(ROOT / "templates")
    # `python -m` looks in the working folder first.
    envcert(
        "check", EXAMPLE / "spec.yaml", EXAMPLE / "symbolic.txt", "--out", "../out", cwd=tmp_path / "site", check=True
    )
    assert (tmp_path / "out/report.html").exists()
