"""Short ways to read a model or a spec from text, and to evaluate what was read."""

from fractions import Fraction

from envelope_cli.exact import constants
from envelope_cli.expr.graph import const, substitute
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.readers import read_model
from envelope_cli.formula.source import SourceFile
from envelope_cli.spec.bind import bind
from envelope_cli.spec.reader import read_spec

ONE_INPUT = "envcert: 1\ninputs: {x: [0, 10]}\n"
TWO_INPUTS = "envcert: 1\ninputs: {x: [0, 10], y: [0, 10]}\n"
POLAR = "envcert: 1\ninputs: {v: {range: [70, 190], unit: km/h}}\noutput: {name: vs, unit: m/s}\n"


def model(text, inputs=None, unit="", dialect=None):
    return read_model(
        SourceFile("model.txt", text.encode()), ModelRequest(inputs or {"x": "", "y": ""}, {"f": unit}, dialect=dialect)
    )


def envelope(spec_text, model_text="x"):
    spec = read_spec(SourceFile("spec.yaml", spec_text if isinstance(spec_text, bytes) else spec_text.encode()))
    source = SourceFile("model.txt", model_text.encode())
    return bind(spec, read_model(source, spec.request))


def clause(head, body, model_text="x"):
    """The only clause of a spec, whose lines are `body`."""
    return envelope(f"{head}clauses:\n  - " + body.replace("\n", "\n    ") + "\n", model_text).clauses[0]


def value(term, **inputs):
    """The term's value at a point, exact if it is rational, or None where it is undefined."""
    point = {name: const(Fraction(number)) for name, number in inputs.items()}
    if not constants.satisfies(term.conditions, point):
        return None
    node = substitute(term.value, point)
    return node.rational if node.rational is not None else float(constants.bounds(node)[0])
