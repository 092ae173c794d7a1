"""Exported C, built by gcc as a reviewer would build it."""

import ctypes
import shutil
import subprocess

import pytest
import yaml

import envelope_cli

COMPILER = shutil.which("gcc")
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-ffp-contract=off"]
needs_gcc = pytest.mark.skipif(not COMPILER, reason="gcc is not installed")


def export(folder, model, inputs, clauses, file="model.txt", options=None, **spec):
    """The result, with the bundle in folder/out."""
    text = yaml.safe_dump({"envcert": 1, "inputs": inputs, "clauses": clauses, **spec}, sort_keys=False)
    (folder / "spec.yaml").write_text(text)
    (folder / file).write_bytes(model if isinstance(model, bytes) else model.encode())
    return envelope_cli.export(folder / "spec.yaml", folder / file, folder / "out", jobs=1, **options or {})


def build(out, *flags):
    """The shipped files as a library."""
    target = out.with_name(f"{out.name}-{len(list(out.parent.iterdir()))}.so")
    command = [COMPILER, *STRICT, *flags, "-shared", "-fPIC", *out.glob("*.c"), "-o", target, "-lm"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return ctypes.CDLL(target)


def require_sound(result, out, name="model"):
    """It passes, compiles without a warning, and passes its self-test."""
    assert result.verdict == "pass", [(it.verdict, it.reason) for it in (result.defined, *result.clauses)]
    library = build(out)
    assert getattr(library, f"{name}_self_test")() == 0
    return library
