"""The functions and constants of math, NumPy, SciPy and sympy that a Python model may use."""

from __future__ import annotations

from envelope_cli.formula.notations.plain import Text

MODULES = ("math", "numpy", "sympy", "scipy.special", "jax.numpy")
USUAL_IMPORTS = {"math": "math", "np": "numpy", "numpy": "numpy", "sympy": "sympy", "scipy": "scipy"}
CONSTANTS = {
    "pi": Text("math.pi"),
    "e": Text("exp(1)"),
    "E": Text("exp(1)"),
    "tau": Text("(2*math.pi)"),
}
HARMLESS_DECORATORS = ("njit", "jit", "cache", "lru_cache")
ANY = -1  # two or more arguments

_CIRCULAR = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_ALIKE = "sqrt cbrt square exp exp2 expm1 log log2 log10 log1p erf erfc abs sign floor ceil trunc deg2rad rad2deg"
# A name and its number of arguments -> the plain function or helper. NumPy takes a further argument as its output.
FUNCTIONS = {
    **{(name, 1): name for name in (*_ALIKE.split(), *_CIRCULAR, "cot", "sec", "csc", "sech", "coth")},
    **{(prefix + name, 1): f"a{name}" for name in _CIRCULAR for prefix in ("a", "arc")},
    **{(name, 1): "abs" for name in ("fabs", "absolute", "Abs")},
    **{(name, 2): "pow" for name in ("pow", "power", "float_power", "Pow")},
    **{(name, 2): "atan2" for name in ("atan2", "arctan2")},
    **{(name, 2): "floored_mod" for name in ("mod", "Mod")},
    **{(name, 1): "" for name in ("float", "float64", "Float", "Rational", "S", "array", "asarray", "atleast_1d")},
    ("ln", 1): "log",
    ("ceiling", 1): "ceil",
    ("int", 1): "trunc",
    ("Integer", 1): "trunc",
    ("radians", 1): "deg2rad",
    ("degrees", 1): "rad2deg",
    ("expit", 1): "sigmoid",
    ("Heaviside", 1): "half_step",
    ("Heaviside", 2): "step_through",
    ("heaviside", 2): "step_through",
    ("log", 2): "log_to_base",
    ("hypot", 2): "hypot",
    ("fmod", 2): "truncated_mod",
    ("maximum", 2): "max",
    ("minimum", 2): "min",
    ("max", ANY): "max",
    ("min", ANY): "min",
    ("Max", ANY): "max",
    ("Min", ANY): "min",
    ("clip", 3): "clip",
    ("interp", 3): "interp",
}
NOT_IN_NUMPY = {("max", ANY), ("min", ANY), ("log", 2)}  # there the second argument is an axis or an output
KEYWORDS = {"clip": ("a", "a_min", "a_max"), "select": ("condlist", "choicelist", "default")}
RELATIONS = {"Eq": "==", "Ne": "!=", "Lt": "<", "Le": "<=", "Gt": ">", "Ge": ">="}
CONNECTIVES = {"And": "and", "Or": "or", "logical_and": "and", "logical_or": "or"}
NEGATIONS = ("Not", "logical_not")
# Calls that only sympy's printing has.
SYMPY_CALLS = ("Piecewise", "Rational", "Heaviside", "Mod", "ceiling", "Integer", "Float", "Eq", "Ne")
