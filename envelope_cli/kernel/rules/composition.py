"""Order and Convexity of an expression from those of its parts. These rules need no derivative of the whole."""

from envelope_cli.expr import structure
from envelope_cli.expr.graph import Node, product, total
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.expr.term import GE, GT
from envelope_cli.kernel.proof.goals import Convexity, Order, is_total, require
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, Step, need
from envelope_cli.kernel.rules.continuity import is_analytic
from envelope_cli.kernel.rules.sign_chart import derivatives
from envelope_cli.kernel.rules.signs import monotone_direction


def moving_terms(expr: Node, name: str) -> list[Node]:
    return [weight * term for weight, term in terms(expr) if name in term.free]


def _scaled(prover: Prover, goal: Order | Convexity, step: Step, strict: bool) -> tuple[int, Node]:
    """(s, F) if along the input the expression is a constant plus s * F times a constant that is not negative."""
    (term,) = moving_terms(goal.expr, goal.name)
    scale, parts = factors(term)
    side = 1 if step["sign"] > 0 else -1
    need(is_total(prover, goal.expr, goal.region))
    fixed = product(part for part in parts if goal.name not in part[0].free)
    require(prover, fixed * scale * side, GT if strict else GE, goal.region)
    return side, product(part for part in parts if goal.name in part[0].free)


@Order.rule("terms")
def _rising_terms(prover: Prover, goal: Order, step: Step) -> Outcome:
    """A sum of rising terms. Those without jumps stay together, and carry the strictness."""
    jumping = [weight * term for weight, term in terms(goal.expr) if structure.has(term, structure.JUMPS)]
    need(jumping and all(prover.proves(Order(term, goal.name, False, goal.region)) for term in jumping))
    need(prover.proves(Order(goal.expr - total(jumping), goal.name, goal.strict, goal.region)))
    return PROVED


@Order.rule("chain")
def _rising_chain(prover: Prover, goal: Order, step: Step) -> Outcome:
    """A strictly monotone function keeps or reverses the order of its argument, and floor keeps a weak order."""
    side, outer = _scaled(prover, goal, step, goal.strict)
    direction = int(not goal.strict) if outer.op == "floor" else monotone_direction(outer)
    inner = outer.args[0] * direction if direction else outer
    need(prover.proves(Order(inner * side, goal.name, goal.strict, goal.region)))
    return PROVED


@Convexity.rule("terms")
def _convex_terms(prover: Prover, goal: Convexity, step: Step) -> Outcome:
    """A sum of convex terms."""
    parts = moving_terms(goal.expr, goal.name)
    need(is_total(prover, goal.expr, goal.region))
    need(all(prover.proves(Convexity(part, goal.name, goal.region)) for part in parts))
    return PROVED


@Convexity.rule("chain")
def _convex_chain(prover: Prover, goal: Convexity, step: Step) -> Outcome:
    """A maximum of convex expressions, or a power of one that is not negative."""
    name, region = goal.name, goal.region
    side, outer = _scaled(prover, goal, step, False)
    parts = [outer * side]
    if outer.op in ("abs", "max") and side > 0:
        parts = [structure.branch(outer, -1), structure.branch(outer, 1)]
    elif outer.op == "product" and len(outer.args) == 1 and outer.data[0] > 0:
        (base,), (power,) = outer.args, outer.data
        require(prover, base, GE, region)
        if (power > 1) == (side > 0):  # the power rises, and bends the same way as its base
            parts = [base * side]
        else:
            # A root is convex between the isolated zeros of its analytic base, and is least at them.
            need(side > 0 and is_analytic(prover, base, [name], region))
            _, slope, bend = derivatives(base, name, 2)
            require(prover, base * bend + (power - 1) * slope**2, GE, region)
            parts = []
    need(all(prover.proves(Convexity(part, name, region)) for part in parts))
    return PROVED
