"""Every small change to a certificate: one field, one node or one code of a tree at a time."""

import zlib
from base64 import b64decode

from envelope_cli.kernel import checker  # noqa: F401  (it registers every rule)
from envelope_cli.kernel.proof import tree
from envelope_cli.kernel.proof.prover import Goal

RULES_BY_GOAL = {tag: Goal.rules_of(tag) for tag in [*Goal.kinds, *Goal.deferred]}
RULES = sorted({rule for rules in RULES_BY_GOAL.values() for rule in rules})
WORDS = {"x": ["y"], "y": ["x"], "low": ["high"], "high": ["low"], "minima": ["maxima", "saddles"]}
FLAGS = ("open", "positive")
MOST_CODES = 12  # of one tree that are changed


def pruned_trees(packed):
    """Without one of its codes, or cut short."""
    codes = zlib.decompress(b64decode(packed))
    for at in range(0, len(codes), len(codes) // MOST_CODES + 1):
        yield tree.pack([codes[:at]])
        if codes[at] > tree.FACE:
            yield tree.pack([codes[:at], codes[at + 1 :]])


def changed_trees(packed):
    """With one code changed: a split moves or becomes a leaf, and a leaf gives another reason."""
    codes = zlib.decompress(b64decode(packed))
    for at in range(0, len(codes), len(codes) // MOST_CODES + 1):
        for code in {codes[at] ^ 1, tree.FACE, tree.HOLDS, tree.OUTSIDE, tree.HOLE, tree.ORDER} - {codes[at]}:
            yield tree.pack([codes[:at], bytes([code]), codes[at + 1 :]])


def _others(key, value):
    if key == "rule":
        return [rule for rule in RULES if rule != value]
    if key == "tree":
        return [*pruned_trees(value), *changed_trees(value)]
    if key in ("inputs", "columns") and isinstance(value, str):  # of a partition: no cut, other cuts, or too few codes
        codes = zlib.decompress(b64decode(value))
        return [tree.pack([each]) for each in (b"\xff\xff", codes.replace(b"\x01", b"\x00"), codes[::-1], codes[:-2])]
    if key in ("cuts", "normals", "clips", "multipliers", "tunings") and isinstance(value, str):
        return [tree.pack([bytes(64)]), tree.pack([b"\xff" * 63]), ""]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return {value - 1, value + 1, -value, 0, value * 2} - {value}
    if isinstance(value, str) and "/" in value:
        top, bottom = (int(part, 16) for part in value.split("/"))
        return [f"{a:x}/{b:x}" for a, b in ((-top, bottom), (top + 1, bottom), ((top << 99) + 1, bottom << 99))]
    return WORDS.get(value, [""])


def damaged(value, key=None):
    """Copies of a part of a JSON document, each with one change."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield {other: each for other, each in value.items() if other != name}
            yield from ({**value, name: changed} for changed in damaged(part, name))
        yield from ({**value, flag: True} for flag in FLAGS if key == "parameters" and flag not in value)
    elif isinstance(value, list):
        yield from [value[::-1]] if value[::-1] != value else ()
        for at, part in enumerate(value):
            yield [*value[:at], *value[at + 1 :]]
            yield from ([*value[:at], changed, *value[at + 1 :]] for changed in damaged(part) if key != "premises")
    else:
        yield from _others(key, value)
