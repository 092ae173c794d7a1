"""Small projects, for the tests of `suite`."""

from pathlib import Path

SPEC = "envcert: 1\ninputs: {x: [0, 2]}\noutput: y\nclauses: [{id: low, holds: y < 5}]\n"
FILES = {"spec.yaml": SPEC, "a.txt": "x + 1", "b.txt": "2*x", "high.txt": "3*x"}
A, B, HIGH = (f"spec: spec.yaml, model: {name}.txt" for name in ("a", "b", "high"))


def write_project(*entries, head="", files=FILES, folder=Path()):
    """Without a `head`, the first entry is on line 3."""
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    lines = "".join(f"  - {{{entry}}}\n" for entry in entries)
    (folder / "project.yaml").write_text(f"envcert: 1\n{head}checks:\n{lines}", encoding="utf-8")
