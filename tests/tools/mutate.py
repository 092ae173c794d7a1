"""Weaken the trusted base in one place at a time, in a temporary copy, and see whether the tests notice.

Usage: python -m tests.tools.mutate [--only REGEX] [--sample COUNT] [--tests FILE...] [--list]

Every premise of a `need` or `require` is dropped in turn, and `mutants.py` lists other changes: to rounding, to strict
comparisons and to coverage. The exit status is 1 if a mutant survives that is not listed there as harmless, or if an
entry no longer fits the code.
"""

import argparse
import ast
import importlib
import os
import random
import re
import resource
import shutil
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.tools.mutants import CHANGES, HARMLESS, RULE_TESTS, TESTS

ROOT = Path(__file__).parents[2]
LIBRARIES = ("flint", "mpmath", "numpy", "pytest", "scipy.optimize", "sympy", "yaml")
CPU_SECONDS = 120


class Mutant(NamedTuple):
    file: str  # under envelope_cli
    name: str
    source: str


def without(source, node):
    """The source with True in place of an expression."""
    lines = source.encode().splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
    return (source.encode()[:start] + b"True" + source.encode()[end:]).decode()


def premises(function):
    """Each premise's tag, and the expression that establishes it. Each part of a conjunction counts as one."""
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name))
    for call in sorted(calls, key=lambda call: call.lineno):
        if call.func.id in ("need", "require") and isinstance(call.args[-1], ast.Constant):
            tag, condition = call.args[-1].value, call.args[0] if call.func.id == "need" else call
            is_conjunction = isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And)
            yield from ((tag, each) for each in (condition.values if is_conjunction else [condition]))


def dropped_premises(package):
    for path in sorted(package.glob("kernel/**/*.py")):
        source, file = path.read_text(), path.relative_to(package).as_posix()
        parts = [each for top in ast.parse(source).body for each in (top.body if type(top) is ast.ClassDef else [top])]
        for function in (part for part in parts if isinstance(part, ast.FunctionDef)):
            seen = Counter()
            for tag, premise in premises(function):
                seen[tag] += 1
                name = f"{path.stem}.{function.name}: {tag}" + (f" ({seen[tag]})" if seen[tag] > 1 else "")
                yield Mutant(file, name, without(source, premise))


def listed_changes(package):
    """A source is empty if its entry no longer fits."""
    for file, changes in CHANGES.items():
        source = (package / file).read_text() if (package / file).exists() else ""
        for old, new in changes:
            name = " ".join(f"{Path(file).stem}: {old} -> {new}".split())
            yield Mutant(file, name, source.replace(old, new, 1) * (old in source))


def located(copy, test):
    """The tables name test files without their folders."""
    (path,) = (copy / "tests").rglob(test)
    return str(path)


def passes(copy, tests):
    """Run tests in a child, which imports the copy afresh. One that crashes or runs out of time has noticed."""
    if not (child := os.fork()):
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.chdir(copy)
        sys.path[:1] = [str(copy)]
        arguments = [
            "-x",
            "-q",
            "--tb=no",
            "--assert=plain",
            "-p",
            "no:cacheprovider",
            *map(partial(located, copy), tests),
        ]
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        os._exit(sys.modules["pytest"].main(arguments))
    return os.waitpid(child, 0)[1] == 0


def outcome(copy, mutant, tests):
    if not mutant.source:
        return "STALE"
    if mutant.name in HARMLESS:
        return "harmless"
    path = copy / "envelope_cli" / mutant.file
    original = path.read_text()
    compile(mutant.source, mutant.name, "exec")
    path.write_text(mutant.source)
    sys.dont_write_bytecode = True
    Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)
    survived = passes(copy, tests)
    path.write_text(original)
    return "SURVIVED" if survived else "caught"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="the mutants whose names match")
    parser.add_argument("--sample", type=int, help="only this many, chosen at random with a fixed seed")
    parser.add_argument("--tests", nargs="+", help="the test files to run, in place of those that mutants.py gives")
    parser.add_argument("--list", action="store_true", help="print the names and run nothing")
    options, counts = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for part in ("envelope_cli", "templates", "tests"):
            shutil.copytree(ROOT / part, copy / part)
        shutil.copy(ROOT / "pyproject.toml", copy)
        package = copy / "envelope_cli"
        every = (*dropped_premises(package), *listed_changes(package))
        chosen = [mutant for mutant in every if re.search(options.only, mutant.name)]
        if options.sample:
            runnable = [mutant for mutant in chosen if mutant.name not in HARMLESS]
            chosen = random.Random(0).sample(runnable, min(options.sample, len(runnable)))
        if options.list:
            print(*(mutant.name + " (STALE)" * (not mutant.source) for mutant in chosen), sep="\n")
            return 0
        for library in LIBRARIES:
            importlib.import_module(library)
        tests = {mutant.file: options.tests or TESTS.get(mutant.file, RULE_TESTS) for mutant in chosen}
        if not passes(copy, sorted(set().union(*tests.values()))):
            sys.exit("the tests fail without any mutant")
        for name in HARMLESS.keys() - {mutant.name for mutant in every}:
            counts["STALE"] += 1
            print(f"STALE    {name}")
        for mutant in chosen:
            counts[found := outcome(copy, mutant, tests[mutant.file])] += 1
            print(f"{found:9}{mutant.name}", flush=True)
    print(dict(counts))
    return bool(counts["SURVIVED"] or counts["STALE"])


if __name__ == "__main__":
    sys.exit(main())
