"""Monotonicity and convexity of an expression from those of its parts. These rules need no derivative of the whole."""

from envelope_cli.expr import structure
from envelope_cli.expr.graph import Node, product, total
from envelope_cli.expr.rewrite import factors, terms
from envelope_cli.expr.term import GE, GT
from envelope_cli.kernel.proof.goals import Convexity, Monotonicity, is_total, require
from envelope_cli.kernel.proof.parameters import Side
from envelope_cli.kernel.proof.prover import PROVED, Outcome, Prover, need
from envelope_cli.kernel.rules.inequalities.signs import monotone_direction
from envelope_cli.kernel.rules.lines.sign_chart import derivatives
from envelope_cli.kernel.rules.smoothness.continuity import is_analytic


def moving_terms(expr: Node, name: str) -> list[Node]:
    return [weight * term for weight, term in terms(expr) if name in term.free]


def _moving_factor(prover: Prover, goal: Monotonicity | Convexity, side: int, strict: bool) -> Node:
    """`F`, if the expression is defined and is `c + k * F`, where only `F` mentions the input and `k` has this sign."""
    moving = moving_terms(goal.expr, goal.name)
    need(len(moving) == 1, "one-moving-term")
    scale, parts = factors(moving[0])
    need(is_total(prover, goal.expr, goal.region), "defined")
    fixed = product(part for part in parts if goal.name not in part[0].free)
    require(prover, fixed * scale * side, GT if strict else GE, goal.region, "sign-of-factor")
    return product(part for part in parts if goal.name in part[0].free)


@Monotonicity.rule("terms")
def _rising_terms(prover: Prover, goal: Monotonicity) -> Outcome:
    """A sum of increasing functions is increasing, and strictly so if one of them is.

    Premises: each term that may jump is increasing. So is the sum of the other terms, strictly if the goal is strict.
    Conclusion: the expression is increasing.
    """
    jumping = [weight * term for weight, term in terms(goal.expr) if structure.has(term, structure.JUMPS)]
    need(jumping, "some-term-jumps")
    need(all(prover.proves(Monotonicity(term, goal.name, False, goal.region)) for term in jumping), "terms-rise")
    need(prover.proves(Monotonicity(goal.expr - total(jumping), goal.name, goal.strict, goal.region)), "rest-rises")
    return PROVED


@Monotonicity.rule("chain")
def _rising_chain(prover: Prover, goal: Monotonicity, sign: Side) -> Outcome:
    """A composition of monotone functions is monotone.

    Premises: the expression is defined and is `c + k * F(u)`, where only `u` mentions the input, and `k` has this sign
    (or is 0, if the goal is not strict). `F` is strictly monotone, or is `floor` for a goal that is not strict;
    failing that it is taken as the identity. `u` moves in the direction that makes `k * F(u)` rise.
    Conclusion: the expression is increasing.
    """
    outer = _moving_factor(prover, goal, sign, goal.strict)
    direction = 1 if outer.op == "floor" and not goal.strict else monotone_direction(outer)
    inner = outer.args[0] * direction if direction else outer
    need(prover.proves(Monotonicity(inner * sign, goal.name, goal.strict, goal.region)), "argument-rises")
    return PROVED


@Convexity.rule("terms")
def _convex_terms(prover: Prover, goal: Convexity) -> Outcome:
    """A sum of convex functions is convex.

    Premises: the expression is defined, and each term that mentions the input is convex.
    Conclusion: the expression is convex.
    """
    parts = moving_terms(goal.expr, goal.name)
    need(is_total(prover, goal.expr, goal.region), "defined")
    need(all(prover.proves(Convexity(part, goal.name, goal.region)) for part in parts), "terms-convex")
    return PROVED


@Convexity.rule("chain")
def _convex_chain(prover: Prover, goal: Convexity, sign: Side) -> Outcome:
    """The composition rules of convex analysis, for a maximum and for a power.

    Premises: the expression is defined and is `c + k * F`, where only `F` mentions the input, and `k` has this sign or
    is 0. One of these holds, according to the form of `F`:
    - `k >= 0`, and `F` is the maximum of two convex expressions. `abs(u)` is that of `u` and `-u`.
    - `F = u^p` with `u >= 0`. Either `k >= 0`, `p > 1` and `u` is convex, or `k <= 0`, `0 < p < 1` and `u` is concave.
    - `F = u^p` with `u >= 0` analytic, `k >= 0`, `0 < p < 1` and `u u'' + (p - 1) u'^2 >= 0`. Then `F'' >= 0` between
      the isolated zeros of `u`, and `F` is least at them.
    - `sign * F` is convex.
    Conclusion: the expression is convex.
    """
    name, region = goal.name, goal.region
    outer = _moving_factor(prover, goal, sign, False)
    parts = [outer * sign]
    if outer.op in ("abs", "max") and sign > 0:
        parts = [structure.branch(outer, -1), structure.branch(outer, 1)]
    elif outer.op == "product" and len(outer.args) == 1 and outer.data[0] > 0:
        (base,), (power,) = outer.args, outer.data
        require(prover, base, GE, region, "base-not-negative")
        if (power > 1) == (sign > 0):
            parts = [base * sign]
        else:
            need(sign > 0, "power-bends-up")
            need(is_analytic(prover, base, [name], region), "base-analytic")
            _, slope, curvature = derivatives(base, name, 2)
            require(prover, base * curvature + (power - 1) * slope**2, GE, region, "root-bends-up")
            parts = []
    need(all(prover.proves(Convexity(part, name, region)) for part in parts), "arguments-convex")
    return PROVED
