"""The independent oracle: formulas evaluated as written, by mpmath at 150 digits. It imports nothing from envcert.

A sum in which four fifths of the digits cancel counts as 0, so that ties at irrational places can be seen.
"""

import ast
import operator
from fractions import Fraction
from functools import lru_cache

import mpmath

mp = mpmath.mp.clone()
mp.dps = 150
RELATIONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">=": operator.ge, ">": operator.gt}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.GtE: ">=", ast.Gt: ">"}


class Undefined(Exception):
    """The formula has no value here."""


class Beyond(Exception):
    """A value is too extreme for the oracle to judge."""


def number(value):
    return mp.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else mp.mpf(value)


def _noise(size):
    return mp.ldexp(abs(size), -(mp.prec * 4 // 5))


def minus(first, second):
    difference = first - second
    return difference if abs(difference) > _noise(first) else mp.zero


def _need(condition, value=None):
    if not condition:
        raise Undefined
    return value


def _moderate(x, most=10**9):
    if abs(x) > most:
        raise Beyond
    return x


def _wave(function):
    def snapped(x):
        value = function(_moderate(x, 10**20))
        return value if abs(value) > _noise(x) else mp.zero

    return snapped


def _unit(x):
    return mp.sign(x) if not minus(abs(x), 1) else x


def _log(x):
    return mp.log(_unit(_need(x > 0, x)))


def _floor(x):
    return mp.floor(x) if minus(_moderate(x, 10**20), mp.nint(x)) else mp.nint(x)


def _divide(x, y):
    return x / _need(y != 0, y)


def _real_power(base, exponent):
    _need(base > 0 or (base == 0 and exponent > 0))
    return base ** _moderate(exponent)


_sin, _cos = _wave(mp.sin), _wave(mp.cos)
FUNCTIONS = {
    "sqrt": lambda x: mp.sqrt(_need(x >= 0, x)),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp": lambda x: mp.exp(_moderate(x)),
    "expm1": lambda x: mp.expm1(_moderate(x)),
    "log": _log,
    "log2": lambda x: _log(x) / mp.ln2,
    "log10": lambda x: _log(x) / mp.ln10,
    "log1p": lambda x: mp.log1p(_need(minus(x, -1) > 0, x)),
    "sin": _sin,
    "cos": _cos,
    "tan": lambda x: _divide(_sin(x), _cos(x)),
    "asin": lambda x: mp.asin(_need(abs(_unit(x)) <= 1, _unit(x))),
    "acos": lambda x: mp.acos(_need(abs(_unit(x)) <= 1, _unit(x))),
    "atan": mp.atan,
    "atan2": lambda y, x: mp.atan2(_need(x or y, y), x),
    "sinh": lambda x: mp.sinh(_moderate(x)),
    "cosh": lambda x: mp.cosh(_moderate(x)),
    "tanh": mp.tanh,
    "asinh": mp.asinh,
    "acosh": lambda x: mp.acosh(_need(_unit(x) >= 1, _unit(x))),
    "atanh": lambda x: mp.atanh(_need(abs(_unit(x)) < 1, x)),
    "erf": lambda x: mp.erf(_moderate(x, 12)),
    "sigmoid": lambda x: 1 / (1 + mp.exp(-_moderate(x))),
    "softplus": lambda x: mp.log1p(mp.exp(_moderate(x, 200))),
    "abs": abs,
    "sign": mp.sign,
    "relu": lambda x: max(x, mp.zero),
    "min": min,
    "max": max,
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
}
_OPERATORS = {ast.Add: lambda x, y: minus(x, -y), ast.Sub: minus, ast.Mult: operator.mul, ast.Div: _divide}


def _watched(op, args, value):
    """Quantities whose zeros are the places where this operation switches, ends or vanishes."""
    if op in ("min", "max", "compare"):
        return [minus(*args)]
    if op in ("floor", "ceil"):
        return [mp.sinpi(args[0])]
    if op in ("asin", "acos", "acosh", "atanh", "log1p"):
        return [abs(args[0]) - 1]
    return [mp.cos(args[0])] if op == "tan" else [] if value is None else [value]


def _compile(tree, text):
    """A function of a point, and of a dict that collects the watched quantities, or None."""
    if isinstance(tree, ast.Constant):
        constant = mp.mpf(text[tree.col_offset : tree.end_col_offset])
        return lambda point, seen: constant
    if isinstance(tree, ast.Name):
        op, operands, function = "name", [], None
    elif isinstance(tree, ast.UnaryOp):
        op, operands, function = "minus", [tree.operand], operator.neg
    elif isinstance(tree, ast.Compare):
        relation = RELATIONS[_COMPARISONS[type(tree.ops[0])]]
        op, operands, function = (
            "compare",
            [tree.left, *tree.comparators],
            lambda x, y: mp.mpf(relation(minus(x, y), 0)),
        )
    elif isinstance(tree, ast.Call):
        op, operands, function = tree.func.id, tree.args, FUNCTIONS.get(tree.func.id)
    else:
        op, operands, function = (
            "operator",
            [tree.left, tree.right],
            _OPERATORS.get(type(tree.op)) or _power(tree, text),
        )
    parts = [_compile(operand, text) for operand in operands]
    if op == "where":
        return lambda point, seen: parts[1 if parts[0](point, seen) else 2](point, seen)

    def run(point, seen):
        args, value = [part(point, seen) for part in parts], None
        try:
            value = function(*args) if function else +mp.pi if tree.id == "pi" else point[tree.id]
            return value
        finally:
            for quantity in _watched(op, args, value) if seen is not None else ():
                seen[tree] = quantity

    return run


def _power(tree, text):
    """A constant whole exponent takes any base."""
    try:
        exponent = _compile(tree.right, text)({}, None)
    except (KeyError, Undefined):
        return _real_power
    if not mp.isint(exponent):
        return _real_power
    return lambda base, _: _need(base or exponent >= 0, base) ** int(exponent)


@lru_cache(4096)
def _program(text, precision):
    """Its constants are read at the working precision."""
    return _compile(ast.parse(text, mode="eval").body, text)


def value(text, point=None, seen=None):
    """The formula's value, or None where it is undefined."""
    try:
        return _program(text, mp.prec)(point or {}, seen)
    except Undefined:
        return None


def crossing(function, low, high):
    """The place between two ends where a function changes sign, or stops having a value."""
    at_low, at_high = function(low), function(high)
    for step in range(900):
        secant = step % 4 < 3 and at_low is not None and at_high is not None
        middle = (low * at_high - high * at_low) / (at_high - at_low) if secant else (low + high) / 2
        found = function(middle)
        if found == 0 or high - low < _noise(middle) / 10**10:
            break
        if found is not None and at_low is not None and (found > 0) == (at_low > 0):
            low, at_low, at_high = middle, found, at_high and at_high * (1 - secant * min(found / at_low, 0.5))
        else:
            high, at_high, at_low = (
                middle,
                found,
                at_low and at_low * (1 - secant * min((found or 0) / (at_high or 1), 0.5)),
            )
    return middle


def special_places(text, point, name, low, high):
    """Places in a short interval where a part of the formula changes sign, touches 0, switches or leaves its domain."""

    def watch(place):
        seen = {}
        value(text, {**point, name: place}, seen)
        return seen

    left, right = watch(low), watch(high)
    found = []
    for key in left.keys() & right.keys():

        def height(place, key=key):
            return watch(place).get(key)

        def rise(place, step=(high - low) / 10**30):
            return (height(place + step) or 0) - (height(place - step) or 0)

        if left[key] * right[key] < 0:
            found.append(crossing(height, low, high))
        elif 0 < abs(left[key]) < high - low and rise(low) * rise(high) < 0:
            found.append(crossing(rise, low, high))
    return found
