"""The keys of a spec. The reader takes its keys from these tables, so the JSON Schema cannot drift from it."""

from __future__ import annotations

from copy import deepcopy
from typing import Any, TypeAlias

Schema: TypeAlias = dict[str, Any]

FORMAT = 1
SEVERITIES = ("none", "minor", "major", "hazardous", "catastrophic")
ROLES = ("train", "validation", "test")
LEVELS = ("required", "advisory")
OUTSIDE = ("error", "skip")
FLOAT_FORMATS = ("float32", "float64")
DATA_MODES = ("range", "hull")


def _text(description: str) -> Schema:
    return {"type": ["string", "number"], "description": description}


def _choice(options: tuple[str, ...], description: str) -> Schema:
    return {"enum": list(options), "description": description}


def _object(fields: dict[str, Schema], required: tuple[str, ...], description: str) -> Schema:
    return {
        "type": "object",
        "properties": fields,
        "required": list(required),
        "additionalProperties": False,
        "description": description,
    }


def _by_name(value: Schema, description: str) -> Schema:
    return {"type": "object", "additionalProperties": value, "description": description}


def _either(description: str, *forms: Schema) -> Schema:
    return {"anyOf": list(forms), "description": description}


def _one_or_list(item: Schema, description: str) -> Schema:
    return _either(description, item, {"type": "array", "items": item})


def _pair(end: Schema) -> Schema:
    return {"type": "array", "items": end, "minItems": 2, "maxItems": 2, "description": "[lowest, highest]"}


def _with_one_of(schema: Schema, keys: dict[str, Schema]) -> Schema:
    return schema | {"oneOf": [{"required": [key]} for key in keys]}


_NUMBER = _text("A number or a constant expression, such as pi/2, with an optional unit.")
_RANGE = _pair(_NUMBER)
_UNIT = _text("A unit, such as km/h; 1 for a pure number.")
_OF = _text("The expression that the clause is about.")
_OVER = _by_name(_RANGE, "Narrower ranges for some inputs.")
_WHERE = _one_or_list({"type": "string"}, "Conditions that must all hold: comparisons and regions, with and, or, not.")
_WHOLE: Schema = {"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$"}

USE = {
    "purpose": _text("What the model is used for."),
    "severity": _choice(SEVERITIES, "The worst effect of a fault."),
    "assurance": _text("The assurance level, such as DAL C. It is shown, and decides nothing."),
}
PROJECT = {
    "title": _text("The dossier's title."),
    "document": _text("Its document number."),
    "revision": _text("Its revision."),
    "applicant": _text("The organisation that submits it."),
}
INPUT = {"range": _RANGE, "unit": _UNIT}
OUTPUT = {"name": _text("The name that clauses use for the model; f by default."), "unit": _UNIT}
_INPUTS = _by_name(_either("An input.", _RANGE, _object(INPUT, ("range",), "An input.")), "The inputs, in order.")
LISTED_OUTPUT = {"unit": _UNIT}
SIGNATURE = {
    "inputs": _INPUTS | {"minProperties": 1},
    "output": _either("The model's output.", OUTPUT["name"], _object(OUTPUT, (), "Its name and unit.")),
    "outputs": _either(
        "The model's outputs, in order.",
        _one_or_list(_either("An output.", _text("Its name."), _object(OUTPUT, ("name",), "Name and unit.")), "Names."),
        _by_name(_either("An output.", {"type": "null"}, _object(LISTED_OUTPUT, (), "Its unit.")), "Names and units."),
    ),
}
REFERENCE = {
    "file": _text("A model file, relative to the spec."),
    **SIGNATURE,
    "dialect": _text("The program that printed the formula."),
    "function": _text("The function of a C or Python file."),
    "interpolation": _choice(("linear", "nearest", "pchip", "spline"), "How a table is read between its points."),
}
DATA = {
    "file": _text("A CSV file, relative to the spec."),
    "role": _choice(ROLES, "What the set was used for."),
    "columns": _by_name(_text("A header in the file."), "The column of each input or output."),
    "outside": _choice(OUTSIDE, "skip accepts a set with most of its rows outside the domain."),
}
_AMOUNT = "a number, or a percentage of the mean absolute measurement, as in 2% of mean."
_PERCENTAGE: Schema = {"type": "string", "pattern": "%$"}
EXCEEDANCE = {
    "error": _text("The size that an error should not exceed."),
    "relative_error": _PERCENTAGE | {"description": "The same, as a percentage of each measurement."},
    "share": _PERCENTAGE | {"description": "The largest share of errors that may exceed it, such as 1%."},
    "confidence": _PERCENTAGE | {"description": "With which that must be shown, such as 95%."},
}
_ID = _text("An ID, such as SYS-12.")
ACCURACY_SETTINGS = {
    "over": _OVER,
    "where": _WHERE,
    "role": _choice(ROLES, "The limits beside this are for the data sets of this role alone."),
    "relative_floor": _text("In a relative error, a smaller measurement counts as this large."),
    "requirement": _one_or_list(_ID, "The requirements that the limits beside this help to verify."),
}
ACCURACY = {
    "rmse": _text(f"The largest root-mean-square error: {_AMOUNT}"),
    "max_error": _text(f"The largest error of any row: {_AMOUNT}"),
    "mean_abs_error": _text(f"The largest mean of the errors' sizes: {_AMOUNT}"),
    "bias": _text(f"The largest size of the mean error: {_AMOUNT}"),
    "p95_error": _text(f"The largest 95th percentile of the errors' sizes, and likewise any other: {_AMOUNT}"),
    **{
        f"{key}_relative_error": _PERCENTAGE | {"description": f"A limit on {what} of |error| / |measurement|."}
        for key, what in {"max": "each", "mean": "the mean", "rms": "the RMS", "p95": "a percentile"}.items()
    },
    "exceedance": _one_or_list(
        _with_one_of(
            _object(EXCEEDANCE, ("share", "confidence"), "A confidence bound."),
            {key: EXCEEDANCE[key] for key in ("error", "relative_error")},
        ),
        "A limit on the share of large errors, to be shown with some confidence on an independent test set.",
    ),
    **ACCURACY_SETTINGS,
}
PERCENTILE_KEY = r"^p([0-9]{1,6}(?:\.[0-9]{1,12})?)_(relative_)?error$"
_LIMITS = _object(ACCURACY, (), "Limits on the error.") | {"patternProperties": {PERCENTILE_KEY: _text("A limit.")}}
DEFINE = {"expr": _text("An expression."), "unit": _UNIT}
POINT_KINDS = {
    "argmin": _text("The one place where this expression is least."),
    "argmax": _text("The one place where this expression is greatest."),
    "root": _text("The one zero of this expression."),
    "inflection": _text("The one inflection of this expression."),
}
POINT = POINT_KINDS | {"over": _OVER, "along": _text("The input that varies, for one point on each slice.")}
PARAMETER = {
    "tolerance": _text("How far it may be from its nominal value: a number, or a percentage of that value."),
    "range": _RANGE,
    "nominal": _text("The value at which accuracy is measured; by default the model's own constant of this name."),
    "unit": _UNIT,
}
_OF_THE_DATA = _choice(("data",), "All rows of all the data sets.")
SHAPES = {
    "polygon": {
        "polygon": {"type": "array", "items": _RANGE | {"description": "A vertex."}, "description": "In order."},
        "of": _pair(_text("An input or an expression.")) | {"description": "The two axes."},
    },
    "hull": {"hull": _OF_THE_DATA, "of": _one_or_list(_text("An input."), "The inputs; all by default.")},
    "near": {"near": _OF_THE_DATA, "within": _by_name(_NUMBER, "How close one row must be, in each of these inputs.")},
}
_REGION = _either(
    "A region.",
    _WHERE,
    _object(SHAPES["polygon"], ("polygon", "of"), "A polygon, with its boundary."),
    _object(SHAPES["hull"], ("hull",), "The convex hull of the data."),
    _object(SHAPES["near"], ("near", "within"), "The places that are close to some row of the data."),
)
MEASURE_KINDS = {
    "max": _text("The greatest value of this expression."),
    "min": _text("The least value of this expression."),
}
MEASURE = MEASURE_KINDS | {
    "within": _text("The width of the bracket; by default 0.1% of the expression's spread."),
    "over": _OVER,
    "where": _WHERE,
}
COUNTS = {
    name: _either(f"The number of {name}, or a range for it.", _WHOLE, _pair(_WHOLE))
    for name in ("roots", "minima", "maxima", "extrema", "saddles", "inflections")
}
COUNT = {"of": _OF} | COUNTS
JUMPS = {
    "of": _OF,
    "at": _either(
        "Each place, or a range that holds one.", _NUMBER, {"type": "array", "items": {"anyOf": [_NUMBER, _RANGE]}}
    ),
    "size": _either("The range of each right limit minus left limit.", _NUMBER, _RANGE),
}
OSCILLATION = {"of": _OF, "min_spacing": _NUMBER}
IMPLEMENTATION = {
    "format": _choice(FLOAT_FORMATS, "The floating-point format that the code computes in."),
    "ulps": _text("The most by which a library function errs, in units in the last place; 4 by default."),
}
KINDS = {
    "holds": {"type": "string", "description": "A condition that is true at every point, such as 0 < f <= 1 or x > 2."},
    "rounding": _text("The code computes this output, or expression of outputs, to `within` of its real value."),
    "continuous": _text("This expression is defined and continuous."),
    "jumps": _object(JUMPS, ("of", "at"), "An expression is discontinuous at exactly these places."),
    "increasing": _text("This expression never falls."),
    "decreasing": _text("This expression never rises."),
    "convex": _text("This expression lies on or below its chords."),
    "concave": _text("This expression lies on or above its chords."),
    "count": _object(COUNT, ("of",), "How many special points an expression has.") | {"minProperties": 2},
    "oscillation": _object(
        OSCILLATION, tuple(OSCILLATION), "Neighbouring extrema and inflections are far enough apart."
    ),
    "within_data": _choice(DATA_MODES, "The region lies within the data's ranges, or within its convex hull."),
    "homogeneous": {"const": True, "description": "The model is dimensionally homogeneous."},
}
CLAUSE = KINDS | {
    "id": _text("The clause's name in reports; c1, c2, ... by default."),
    "why": _text("The reason for the clause; required from severity major upward."),
    "requirement": _one_or_list(_ID, "The requirements that the clause helps to verify."),
    "over": _OVER,
    "where": _WHERE,
    "along": _text("The input that varies."),
    "strict": {"type": "boolean", "description": "Whether level stretches are ruled out."},
    "within": _text("With rounding: the largest error allowed."),
    "real": {
        "type": "boolean",
        "description": "With holds: whether it concerns the real function alone, not the code.",
    },
    "tolerance": _text("The largest step, or the furthest that the expression may go the wrong way."),
    "level": _choice(LEVELS, "An advisory clause is reported, but does not decide the exit code."),
}
SPEC = {
    "envcert": {"enum": [FORMAT, str(FORMAT)], "description": "The version of the spec format."},
    "name": _text("The name in reports; the file's name by default."),
    "use": _object(USE, (), "The model's intended use."),
    **SIGNATURE,
    "references": _by_name(
        _either("A reference.", REFERENCE["file"], _object(REFERENCE, ("file",), "A reference.")),
        "Other models, to compare this one with.",
    ),
    "regions": _by_name(_REGION, "Named regions, for use in conditions."),
    "where": _WHERE,
    "data": _one_or_list(
        _either("A data set.", DATA["file"], _object(DATA, ("file",), "A data set.")), "Measurements."
    ),
    "accuracy": _one_or_list(
        _LIMITS | {"additionalProperties": _one_or_list(_LIMITS, "Limits for the output of this name.")},
        "Limits on the error, for each data set. In a list, each item may have its own region.",
    ),
    "define": _by_name(
        _either("A definition.", DEFINE["expr"], _object(DEFINE, ("expr",), "A definition.")), "Named expressions."
    ),
    "points": _by_name(_with_one_of(_object(POINT, (), "A point."), POINT_KINDS), "Named places."),
    "implementation": _either(
        "The code that ships.", IMPLEMENTATION["format"], _object(IMPLEMENTATION, (), "Its format and library.")
    ),
    "parameters": _by_name(
        _with_one_of(_object(PARAMETER, (), "A parameter."), {key: PARAMETER[key] for key in ("tolerance", "range")}),
        "Uncertain numbers. Each clause must hold for all their values.",
    ),
    "measures": _by_name(
        _with_one_of(_object(MEASURE, (), "A measure."), MEASURE_KINDS), "Values to bracket. They decide nothing."
    ),
    "clauses": {
        "type": "array",
        "items": _with_one_of(_object(CLAUSE, (), "One claim, of one kind."), KINDS),
        "description": "What the model must do.",
    },
}
MAX_CHECKS = 500
CHECK = {
    "spec": _text("The envelope in YAML, or a .vnnlib property, relative to the project file."),
    "model": _text("The model's file, relative to the project file."),
    "name": _text("What the table, the JUnit file and the dossier call this check."),
    "data": _one_or_list(_text("A data file, relative to the project file."), "Files in place of the spec's data."),
    **{key: REFERENCE[key] for key in ("dialect", "function", "interpolation")},
    "timeout": _text("Seconds for this check, in place of the fixed amount of work."),
}
PROJECT_FILE = {
    "envcert": SPEC["envcert"],
    "project": _object(PROJECT, (), "The dossier's title page."),
    "checks": {
        "type": "array",
        "items": _object(CHECK, ("spec", "model"), "One model, against one spec."),
        "minItems": 1,
        "maxItems": MAX_CHECKS,
        "description": "The checks, in the dossier's order.",
    },
}


def _standalone(title: str, schema: Schema) -> Schema:
    return deepcopy({"$schema": "http://json-schema.org/draft-07/schema#", "title": title} | schema)


def json_schema() -> Schema:
    """The JSON Schema of a spec, for editors."""
    return _standalone("envcert spec", _object(SPEC, ("envcert", "inputs"), "A behaviour envelope."))


def project_schema() -> Schema:
    """The JSON Schema of a project file."""
    return _standalone("envcert project", _object(PROJECT_FILE, ("envcert", "checks"), "Checks for `envcert suite`."))
