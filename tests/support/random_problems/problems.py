"""Claims about a model, and the frames in which they can be written as a spec without changing their truth."""

import re
from dataclasses import dataclass, field
from fractions import Fraction

from tests.support.proving import subject

FLIPPED = {"<": ">", "<=": ">=", "==": "==", ">=": "<=", ">": "<"}
OPPOSITE = {"minima": "maxima", "maxima": "minima", "argmin": "argmax", "argmax": "argmin"}


@dataclass
class Claim:
    kind: str  # bound, slope, continuous, jumps, order, bend, count, oscillation, point, range, hull or homogeneous
    truth: bool | None  # None if the oracle cannot tell
    over: dict = field(default_factory=dict)
    where: str = ""
    along: str = "x"  # empty for a count in several inputs
    relation: str = ""
    level: str = "0"  # what the model or its slope is compared with, or whose crossings are the roots
    direction: int = 1
    strict: bool = False
    what: str = ""  # the kind of point that is counted or named
    amount: Fraction | int = 0  # the count, the spacing, or what the point is compared with
    at: tuple = ()  # the ranges of the jumps
    size: tuple = ()
    tie: bool = False  # its truth turns on an exact equality, so it has no margin
    order: int = 1  # of a slope claim's derivative
    taken_at: str = ""  # the value of x at which that derivative is taken, if not in place
    only_if: "Claim | None" = None  # a slope claim that stands in the `where`
    condition: str = ""  # what the spec has for `where`, which only the oracle then reads
    stated: str = ""  # likewise, the condition that the spec has for a bound


@dataclass
class Problem:
    model: str  # in Python's syntax
    inputs: dict
    claims: list
    defined: bool | None = True
    places: list = field(default_factory=list)  # the planted special points
    rows: list = field(default_factory=list)
    units: dict = field(default_factory=dict)  # of the inputs and of f; such a problem has one frame only
    exact_slopes: bool = False  # a slope on the grid that is within the referee's tolerance of its limit equals it
    shape: dict = field(default_factory=dict)  # the region of that name; `within` has a number for each input


def spelt(value):
    """A rational as text that has exactly its value."""
    value = Fraction(value)
    digits = next((n for n in range(80) if 10**n % value.denominator == 0), None)
    if digits is None:
        return f"({value})"
    whole, rest = divmod(abs(int(value * 10**digits)), 10**digits)
    text = f"{whole}.{rest:0{digits}}" if digits else str(whole)
    return f"(-{text})" if value < 0 else text


@dataclass(frozen=True)
class Frame:
    """Each input becomes `scale * input + shift`, and the model is multiplied by `gain`."""

    name: str
    scale: Fraction = Fraction(1)
    shift: Fraction = Fraction(0)
    gain: Fraction = Fraction(1)
    converts: bool = False  # the factors come from unit literals: km/h for m/s, and mm for m
    role: str = "model"  # of f: the whole `model`, one `output` of several, a `reference`, or a `call` of one

    def place(self, x):
        return self.scale * x + self.shift

    def original(self, x):
        return (x - self.shift) / self.scale

    def span(self, ends):
        return [spelt(end) for end in sorted(map(self.place, ends))]

    @property
    def input_unit(self):
        return "3.6 [km/h]" if self.converts else spelt(self.scale)

    def expression(self, text):
        if (self.scale, self.shift) == (1, 0):
            return text
        shift = f" - {spelt(self.shift)}" if self.shift else ""
        return re.sub(r"\b[xyz]\b", lambda name: f"(({name[0]}{shift})/{self.input_unit})", text)

    def output(self, text):
        text = self.expression(text)
        return text if self.gain == 1 else f"({text})*{'1 [m]' if self.converts else spelt(self.gain)}"


PLAIN = Frame("plain")
FRAMES = (
    PLAIN,
    Frame("shifted", shift=Fraction("37.3")),
    Frame("mirrored", scale=Fraction(-1)),
    Frame("negated", gain=Fraction(-1)),
    Frame("scaled", scale=Fraction("-0.002"), shift=Fraction("0.01"), gain=Fraction(-5000)),
    Frame("other units", scale=Fraction("3.6"), gain=Fraction(1000), converts=True),
    Frame("among outputs", role="output"),
    Frame("as a reference", gain=Fraction(3), role="reference"),
    Frame("as a called reference", shift=Fraction(2), role="call"),
)


def _kind(claim, frame, points, names):
    up, forward = (1 if frame.gain > 0 else -1), (1 if frame.scale > 0 else -1)
    what = OPPOSITE.get(claim.what, claim.what) if up < 0 else claim.what
    crossed = f"f - {frame.output(f'({claim.level})')}" if what in ("roots", "root") else "f"
    along = {"along": claim.along} if claim.along else {}

    def relation(direction):
        return claim.relation if direction > 0 else FLIPPED[claim.relation]

    match claim.kind:
        case "bound" if claim.stated:
            return {"holds": frame.expression(claim.stated)}
        case "bound":
            return {"holds": f"f {relation(up)} {frame.output(claim.level)}"}
        case "slope":
            limit = f"({frame.output(claim.level)})" + f"/{frame.input_unit}" * claim.order
            moved = f"({frame.expression(claim.taken_at)})*{frame.input_unit}" + f" + {spelt(frame.shift)}" * bool(
                frame.shift
            )
            place = f"({', '.join(moved if name == 'x' else name for name in names)})" if claim.taken_at else ""
            slope = f"d(f{f', {claim.along}' * claim.order}){place}"
            return {"holds": f"{slope} {relation(up * forward**claim.order)} {limit}"}
        case "continuous":
            return {"continuous": "f"}
        case "jumps":
            size = [spelt(end) for end in sorted(end * frame.gain * forward for end in claim.size)]
            return {"jumps": {"of": "f", "at": list(map(frame.span, claim.at)), **({"size": size} if size else {})}}
        case "order":
            rising = claim.direction * up * forward > 0
            return {"increasing" if rising else "decreasing": "f", "strict": claim.strict, **along}
        case "bend":
            return {"convex" if claim.direction * up > 0 else "concave": "f", **along}
        case "count":
            return {"count": {"of": crossed, what: claim.amount}, **along}
        case "oscillation":
            return {"oscillation": {"of": "f", "min_spacing": spelt(claim.amount * abs(frame.scale))}}
        case "point":
            name = f"p{len(points)}"
            points[name] = {what: crossed, **_over(claim, frame)}
            return {"holds": f"{name}.{claim.along} {relation(forward)} {spelt(frame.place(claim.amount))}"}
        case "homogeneous":
            return {"homogeneous": True}
    return {"within_data": claim.kind}


def _over(claim, frame):
    return {"over": {name: frame.span(ends) for name, ends in claim.over.items()}} if claim.over else {}


def _shape(problem, frame):
    shape = dict(problem.shape)
    if "polygon" in shape:
        shape |= {"polygon": [[spelt(frame.place(x)) for x in each] for each in shape["polygon"]], "of": ["x", "y"]}
    if "within" in shape:
        shape["within"] = {name: spelt(abs(frame.scale) * x) for name, x in zip("xyz", shape["within"], strict=False)}
    return shape


def written(problem, frame=PLAIN):
    """The arguments of `subject`."""
    points, clauses = {}, []
    for claim in problem.claims:
        where = {"where": frame.expression(claim.condition or claim.where)} if claim.where else {}
        if claim.only_if:
            where = {"where": _kind(claim.only_if, frame, points, problem.inputs)["holds"]}
        clauses.append({**_kind(claim, frame, points, problem.inputs), **_over(claim, frame), **where})
    units = {**dict.fromkeys(problem.inputs, "km/h"), "f": "mm"} if frame.converts else problem.units
    inputs = {
        name: {"range": frame.span(ends), "unit": units[name]} if units else frame.span(ends)
        for name, ends in problem.inputs.items()
    }
    sections = {"points": points} if points else {}
    if problem.shape:
        sections["regions"] = {"shape": _shape(problem, frame)}
    if units:
        sections["output"] = {"name": "f", "unit": units["f"]}
    if problem.rows:
        cells = [[spelt(frame.place(x)).strip("()") for x in row] for row in problem.rows]
        sections["rows"] = "".join(",".join(row) + "\n" for row in [[*inputs, "f"], *([*row, "1"] for row in cells)])
    model = frame.output(problem.model).replace("3.6 [km/h]", "1 [m/s]")
    return _in_role(frame.role, {"model": model, "inputs": inputs, "clauses": clauses, **sections})


def _in_role(role, case):
    """The same claims about an f that is not the only output. The model stays defined just where f is."""
    model, names = case["model"], list(case["inputs"])
    if role == "model":
        return case
    if role == "output":
        return case | {"model": f"g = {names[0]} + 1\nf = {model}\nh = g*g", "outputs": ["h", "f", "g"]}
    case = case | {"model": f"g = 1 - ({model})", "output": "g"}
    if "rows" in case:
        case["rows"] = case["rows"].replace(",f\n", ",g\n", 1)
    if role == "reference":
        return case | {"references": {"f": "old.txt"}, "named": {"old.txt": model}}
    # Its own inputs have other names, in the opposite alphabetical order, so that a call must go by position.
    own = dict(zip(names, "wvu", strict=False))
    reference = {"file": "old.txt", "inputs": {own[name]: ends for name, ends in case["inputs"].items()}}
    renamed = re.sub(r"\b[xyz]\b", lambda name: own[name[0]], model)
    call = f"old({', '.join(names)})"
    return case | {"references": {"old": reference}, "named": {"old.txt": renamed}, "define": {"f": call}}


def as_subject(problem, frame=PLAIN):
    return subject(**written(problem, frame))
