"""A result's words, rendered from its data by plain-text templates.

`verify` renders them again with a bundle's own templates. So the environment and the filters here are part of the
bundle format: add to them, but never change what they give.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from envelope_cli.exact.digits import UNKNOWN, text

if TYPE_CHECKING:
    from jinja2 import Template

Json: TypeAlias = dict[str, Any]
Templates: TypeAlias = Mapping[str, bytes] | None  # None for those that are installed

DIGITS, MOST_DIGITS = 5, 45
_PACKAGE = Path(__file__).parents[1]
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
_INSTALLED = TEMPLATES / "documents"
_ROUNDINGS = {"nearest": ROUND_HALF_EVEN, "down": ROUND_FLOOR, "up": ROUND_CEILING}
_NEGLIGIBLE = Decimal("1e-100")


def decimal(bounds: Sequence[str] | None, digits: int = DIGITS, rounding: str = "nearest") -> str:
    """An enclosure as one number: its lower end rounded `down`, its upper end rounded `up`, or the `nearest`."""
    if bounds is None:
        return UNKNOWN
    low, high = map(Decimal, bounds)
    context = Context(prec=digits, rounding=_ROUNDINGS[rounding], Emin=MIN_EMIN, Emax=MAX_EMAX)
    if rounding == "nearest" and low <= 0 <= high:
        return "0" if context.subtract(high, low) < _NEGLIGIBLE else UNKNOWN
    return text(context.normalize(high if rounding == "up" else low))


def digits_apart(bounds: Sequence[str] | None, *others: Sequence[str] | None) -> int:
    """Enough digits to tell a value from each of the others. One that it equals exactly is given in full."""
    needed = [DIGITS]
    for other in others:
        if bounds and other and len({*bounds, *other}) == 1:
            needed.append(len(Decimal(bounds[0]).as_tuple().digits))
        elif bounds and other and (Decimal(bounds[1]) < Decimal(other[0]) or Decimal(other[1]) < Decimal(bounds[0])):
            apart = (n for n in range(DIGITS, MOST_DIGITS, 2) if decimal(bounds, n) != decimal(other, n))
            needed.append(next(apart, MOST_DIGITS))
    return max(needed)


@cache
def _template(name: str, source: bytes) -> Template:
    """Compiling takes longer than a small check, so Jinja keeps the code in its private folder for this user."""
    import jinja2

    class Environment(jinja2.Environment):
        def getattr(self, obj: Any, attribute: str) -> Any:
            """A key such as `values` is data, not the method of that name."""
            return self.getitem(obj, attribute)

    # Line breaks and indentation are for the template's readers.
    content = re.sub(r"\r?\n *", "", source.decode())
    environment = Environment(loader=jinja2.DictLoader({name: content}), undefined=jinja2.StrictUndefined)
    environment.filters |= {"decimal": decimal, "digits_apart": digits_apart}
    with suppress(OSError, RuntimeError, EOFError):  # without a usable folder, compile each time
        edition = sha256(source).hexdigest()[:16]  # so that the templates of two releases do not displace each other
        stored = jinja2.FileSystemBytecodeCache(pattern=f"envcert-words-{jinja2.__version__}-{edition}-%s")
        return environment.overlay(bytecode_cache=stored).get_template(name)
    return environment.get_template(name)


@cache
def _installed(name: str) -> bytes:
    return (_INSTALLED / name).read_bytes()


def macros(name: str, templates: Templates = None, **variables: Any) -> Any:
    """The macros of a plain-text template, as attributes. Pass only templates that envcert has released."""
    return _template(name, _installed(name) if templates is None else templates[name]).make_module(variables)


class Wording:
    """Words for the findings of one result, given its `spec.inputs` and its `locations`."""

    def __init__(self, inputs: Sequence[Json], locations: Mapping[str, Json], templates: Templates = None) -> None:
        self._causes = macros("findings.j2", templates, inputs=inputs, locations=locations, say=self._say)
        self._proofs = macros("proofs.j2", templates, locations=locations)

    def _say(self, finding: Json) -> str:
        return str(getattr(self._causes, finding["cause"])(finding))

    def of(self, finding: Json) -> Json:
        sentence, proved = str(self._causes.sentence(finding)), finding["verdict"] == "proved"
        proof = tuple(filter(None, str(self._proofs.account(finding)).split("\0")))
        return {"reason": "" if proved else sentence, "figure": sentence if proved else "", "proof": proof}


def accuracy_words(data: Json, unit: str, templates: Templates = None) -> Json:
    """The words for one data set's accuracy, given the output's unit."""
    words = macros("accuracy.j2", templates, unit=unit)
    return {"reason": str(words.reason(data)), "figure": str(words.figure(data))}


def worded(document: Json, templates: Templates = None) -> Json:
    """A result as JSON data, with its words rendered again from the rest."""
    wording = Wording(
        [*document["spec"]["inputs"], *document["spec"].get("parameters", ())], document["locations"], templates
    )
    units = {output["name"]: output["unit"] for output in document["spec"]["outputs"]}

    def again(finding: Json) -> Json:
        words = wording.of(finding)
        return finding | words | {"proof": list(words["proof"])}

    measured = {key: list(map(again, document[key])) for key in ["measure_findings"] if key in document}
    return (
        document
        | measured
        | {
            "defined": again(document["defined"]),
            "locations": {name: again(finding) for name, finding in document["locations"].items()},
            "clauses": [again(clause) for clause in document["clauses"]],
            "accuracy": [
                data | accuracy_words(data, units[data["output"]], templates) for data in document["accuracy"]
            ],
        }
    )
