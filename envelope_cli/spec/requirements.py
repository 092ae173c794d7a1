"""The IDs of the requirements that a clause or an accuracy limit helps to verify."""

import re
from collections.abc import Mapping

from envelope_cli.formula.wording import shorten
from envelope_cli.spec.document import Entry


def read_requirements(fields: Mapping[str, Entry]) -> tuple[str, ...]:
    if (entry := fields.get("requirement")) is None:
        return ()
    ids = tuple(dict.fromkeys(" ".join(each.text.split()) for each in entry.items))
    if isinstance(entry.value, str) and re.search("[,;]", text := ids[0]):
        several, one = shorten(text.replace(";", ",")), shorten(text)
        raise entry.error(f"this may be several requirements or one; write [{several}] or ['{one}']")
    return ids
