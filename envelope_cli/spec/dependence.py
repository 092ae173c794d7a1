"""Whether the domain depends on the model, by the names as written. A graph cannot tell, as the model may be `x`."""

from __future__ import annotations

from envelope_cli.spec import schema
from envelope_cli.spec.document import Entry
from envelope_cli.spec.reader import Spec


def cut_by_model(spec: Spec) -> Entry | None:
    """The first condition of the top-level `where` that uses an output, also through defined names and regions.

    The domain cannot use a point, as each point needs the domain.
    """
    defines = dict(spec.sections["define"].mapping) if "define" in spec.sections else {}
    regions = dict(spec.sections["regions"].mapping) if "regions" in spec.sections else {}
    for cut in spec.sections["where"].items if "where" in spec.sections else ():
        pending = [cut]
        while pending:
            trees = [tree for tree in pending.pop().expression.walk() if tree.kind in ("name", "call")]
            names = {tree.name for tree in trees}
            if names & spec.outputs.keys():
                return cut
            pending += [defines.pop(name).long_form("expr", schema.DEFINE)["expr"] for name in names & defines.keys()]
            named = [regions.pop(name) for name in names & regions.keys()]
            pending += [each for entry in named if not isinstance(entry.value, dict) for each in entry.items]
    return None
