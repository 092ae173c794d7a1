"""Each tool, as a function from a problem and one of its settings to a call that returns the verdict.

Only that call is timed, so no tool pays for reading the model. What envcert would import on demand is imported here.
"""

import operator
from functools import reduce

import alkahest
import maingopy
import sympy  # noqa: F401

from envelope_cli.api import evaluate
from envelope_cli.exact.balls import approximate
from envelope_cli.expr.functions import FUNCTIONS
from envelope_cli.expr.graph import walk
from envelope_cli.search import certify  # noqa: F401


class Unsupported(Exception):
    """The tool has no such operation."""


def translate(root, variables, number, power, library):
    """The graph in another library's own objects."""
    done = {}
    for node in walk(root, into=lambda node: node.args if node.free else ()):
        args = [done[arg] for arg in node.args] if node.free else []
        if not node.free:
            value = number(approximate(node) if node.rational is None else node.rational)
        elif node.op == "var":
            value = variables[node.data]
        elif node.op == "sum":
            terms = (arg * number(weight) for arg, weight in zip(args, node.data[1], strict=True))
            value = reduce(operator.add, terms) + number(node.data[0])
        elif node.op == "product":
            value = reduce(operator.mul, (b if k == 1 else power(b, k) for b, k in zip(args, node.data, strict=True)))
        elif node.op == "sigmoid":
            value = (library.tanh(args[0] * number(0.5)) + number(1)) * number(0.5)
        elif node.op == "pow":
            value = library.exp(args[1] * library.log(args[0]))
        elif function := getattr(library, node.op, None) or (node.op == "abs" and library.fabs):
            value = function(*args)
        elif node.op in FUNCTIONS and FUNCTIONS[node.op].identity:
            value = translate(FUNCTIONS[node.op].identity(node.args[0]), variables, number, power, library)
        else:
            raise Unsupported(node.op)
        done[node] = value
    return done[root]


def joint(verdicts):
    verdicts = set(verdicts)
    return "refuted" if "refuted" in verdicts else "proved" if verdicts == {"proved"} else "undecided"


def by_envcert(problem, settings):
    """The search, and the kernel's check of its certificate."""
    subject = problem.subject()
    return lambda: evaluate(subject, effort=10, **settings).result.clauses[0].verdict


class Minimum(maingopy.MAiNGOmodel):
    def __init__(self, margin, box):
        super().__init__()
        self.margin, self.box = margin, box

    def get_variables(self):
        return [maingopy.OptimizationVariable(maingopy.Bounds(*ends), name) for name, ends in self.box.items()]

    def evaluate(self, variables):
        def power(base, k):
            return maingopy.pow(base, int(k) if k.denominator == 1 else float(k))

        result = maingopy.EvaluationContainer()
        result.objective = translate(self.margin, dict(zip(self.box, variables, strict=True)), float, power, maingopy)
        return result


# It stops as soon as its lower bound reaches 0, or it finds a negative value. It does not round outward.
MAINGO_DECIDES = {"targetLowerBound": 0, "targetUpperBound": -1e-14, "epsilonA": 1e-9, "epsilonR": 1e-9}
MAINGO_QUIET = {"loggingDestination": maingopy.LOGGING_NONE, "writeResultFile": False}
MAINGO_LEAN = {"UBP_solverBab": maingopy.UBP_SOLVER_EVAL, "UBP_solverPreprocessing": maingopy.UBP_SOLVER_SLSQP}


def by_maingo(problem, settings):
    margins, box = problem.margins()
    models = [Minimum(margin, box) for margin in margins]
    solvers = [maingopy.MAiNGO(model) for model in models]
    for solver in solvers:
        for option, value in {**MAINGO_QUIET, **MAINGO_DECIDES, **settings}.items():
            solver.set_option(option, value)

    def verdict(solver, model):  # the solver does not keep its model alive
        solver.solve()
        if solver.evaluate_model_at_solution_point()[0] < 0:
            return "refuted"
        return "proved" if solver.get_final_LBD() >= 0 else "undecided"

    return lambda: joint(map(verdict, solvers, models))


def by_alkahest(problem, settings):
    margins, box = problem.margins()
    pool = alkahest.ExprPool()
    symbols = {name: pool.symbol(name) for name in box}

    def number(value):
        return pool.rational(*value.as_integer_ratio())

    def power(base, k):
        return alkahest.sqrt(base) ** k.numerator if k.denominator == 2 else base.pow_expr(number(k))

    exprs = [translate(margin, symbols, number, power, alkahest) for margin in margins]
    ranges = [(symbols[name], *ends) for name, ends in box.items()]
    words = {"true": "proved", "false": "refuted"}
    # `tol` is the width of an enclosure that it computes first, and that the verdict does not need.
    options = {"prec": 64, "tol": 1e30, "max_subdivisions": 1 << 20, **settings}
    return lambda: joint(words.get(alkahest.verified_sign(e, ranges, "nonnegative", **options)) for e in exprs)


# A tool's time is that of the best of its settings, chosen anew for each problem.
CONTESTANTS = {
    "envcert": (by_envcert, [{"margins": False}]),
    "envcert with margins": (by_envcert, [{}]),
    "MAiNGO": (
        by_maingo,
        [
            {**MAINGO_LEAN, "BAB_alwaysSolveObbt": False, "PRE_obbtMaxRounds": 0},
            {**MAINGO_LEAN, "LBP_solver": maingopy.LBP_SOLVER_MAiNGO},
            MAINGO_LEAN,
            {},
        ],
    ),
    "alkahest": (
        by_alkahest,
        [{"order": 2}, {"order": 4}, {"order": 8}, {"order": 6, "prec": 128, "tol": 1e-9, "max_subdivisions": 2048}],
    ),
}
