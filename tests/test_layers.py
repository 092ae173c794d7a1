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
    {"expr", "parallel", "guards"},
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
    assert not names & {"envelope_cli.report.templating", "cryptography", "rich", "pint", "onnx", "numpy.ma"}


def test_a_plain_formula_without_data_loads_nothing_for_other_models(tmp_path):
    spec = "envcert: 1\ninputs: {x: [0, 1], z: [0, 1]}\nclauses: [holds: f > 0, {increasing: f, along: x}]"
    names = loaded("check", *write_case(tmp_path, spec, "x^2 - x*z/4 + x + exp(-z)"), "--out", tmp_path / "out")
    assert {"envelope_cli.search", "envelope_cli.report.plots"} <= names
    unused = ["kernel.rounding", "search.rounding", "accuracy.dataset", "codegen", "discover", "formula.delimited"]
    unused += ["formula.c", "formula.onnx", "formula.notations.python", "formula.notations.excel"]
    assert not names & {f"envelope_cli.{name}" for name in unused}
    assert not names & {"scipy", "sympy", "mpmath", "rich", "loky", "pycparser", "google.protobuf", "numpy.ma"}


def test_a_claim_about_code_finds_its_strategies_and_rules(tmp_path):
    spec = "envcert: 1\ninputs: {x: [1, 2]}\nimplementation: float32\nclauses: [{rounding: f, within: 1e-6}]"
    envcert("check", *write_case(tmp_path, spec, "x*x"), "--out", tmp_path / "out", check=True)
    envcert("verify", tmp_path / "out", "--require-pass", check=True)


def printed(program, *arguments):
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True
    ).stdout


def test_the_checker_finds_every_rule_by_its_tags():
    program = """if True:
        import importlib, sys
        from envelope_cli.kernel import checker
        from envelope_cli.kernel.proof.prover import Goal

        at_once = {tag: set(kind.rules) for tag, kind in Goal.kinds.items()}
        later = {tag: set(Goal.rules_of(tag)) for tag in Goal.deferred if tag not in at_once}
        for name in sys.argv[1:]:
            importlib.import_module(name)
        print(bool(later), at_once | later == {tag: set(kind.rules) for tag, kind in Goal.kinds.items()})
    """
    kernel = [".".join(("envelope_cli", *parts)) for parts in modules() if parts[0] == "kernel"]
    assert printed(program, *(name for name in kernel if not name.endswith("__init__"))) == "True True\n"


def test_a_network_is_read_without_the_onnx_package_which_still_works_afterwards():
    program = """if True:
        import sys
        from envelope_cli.formula.onnx.reader import read_onnx
        from envelope_cli.formula.source import SourceFile

        source = SourceFile.read(sys.argv[1])
        before = read_onnx(source, ["a", "b"])
        print(*sorted(sys.modules.keys() & {"onnx", "ml_dtypes", "google.protobuf"}))
        import onnx

        onnx.checker.check_model(onnx.load(sys.argv[1]))
        print(read_onnx(source, ["a", "b"]).summary == before.summary)
    """
    assert printed(program, ROOT / "specs/wing_surrogate/network.onnx") == "google.protobuf\nTrue\n"


def test_a_wheel_has_the_templates_and_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert contents(tmp_path / "site/envelope_cli/templates") == contents(ROOT / "templates")
    # `python -m` looks in the working folder first.
    envcert(
        "check", EXAMPLE / "spec.yaml", EXAMPLE / "symbolic.txt", "--out", "../out", cwd=tmp_path / "site", check=True
    )
    assert (tmp_path / "out/report.html").exists()
