"""Refusals of model files that parse, but may not say what their author meant."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from envelope_cli.formula.text.dialects import Dialect
from envelope_cli.formula.text.syntax import Statement, Syntax
from envelope_cli.formula.wording import folded, shorten
from envelope_cli.guards import refuse

_CONSTANT = re.compile(r"(np\.|numpy\.|math\.)?(pi|e)")
_ANY_OUTPUT = ("", "f", "y", "out", "output", "result", "model")  # names that say "the model", whatever it computes
_EXACT = "each constant is exactly as printed"


def require_clear_model(statements: Sequence[Statement], inputs: Collection[str], output_name: str) -> None:
    """Refuse a file whose last line may be a note, such as `rmse = 0.003`, under the real model."""
    *earlier, last = statements
    needed, varying = _needed(statements), _varying(statements, inputs)
    is_named, is_constant = last.name == output_name, last not in varying
    names_another = output_name != "f" and folded(last.name) not in (folded(output_name), *_ANY_OUTPUT)

    def may_be_the_model(statement: Statement) -> bool:
        is_spare = statement not in needed
        if is_named:
            return is_constant and is_spare and statement in varying
        if is_constant:
            return is_spare or statement in varying
        if folded(statement.name) == folded(output_name) != folded(last.name):
            return True
        if names_another and statement in varying and not statement.parameters:
            return True
        # Custom operators may be listed above a producer's formula, which has no name, whether it calls them or not.
        return is_spare and (bool(last.name) if statement.parameters else statement in varying)

    if rival := next(filter(may_be_the_model, reversed(earlier)), None):
        name = shorten(rival.name)
        otherwise = f"put # before {name}" if is_named else f"name the last line {output_name}"
        refuse(
            last.error(
                f"the model could be {name}, or the last line ({shorten(last.text)}); "
                f"if it is {name}, put # before each line below that one, and if not, {otherwise}"
            ),
            reading="the model is the last line of its file",
        )


def _references(statement: Statement) -> set[str]:
    """The names and functions that its body takes from outside."""
    return {tree.name for tree in statement.body.walk() if tree.kind in ("name", "call")} - {*statement.parameters}


def _needed(statements: Sequence[Statement]) -> set[Statement]:
    """The last statement, and those that it uses."""
    needed, names = set(), {statements[-1].name}
    for statement in reversed(statements):
        if statement.name in names:
            needed.add(statement)
            names |= _references(statement)
    return needed


def _varying(statements: Sequence[Statement], inputs: Collection[str]) -> set[Statement]:
    """The statements that are not constants: they use an input or a parameter."""
    varying, constants, functions_of_inputs = set(), set[str](), set[str]()
    for statement in statements:
        free = {
            tree.name
            for tree in statement.body.walk()
            if (tree.kind == "name" and tree.name not in constants) or tree.name in functions_of_inputs
            if tree.name in inputs or not _CONSTANT.fullmatch(tree.name)
        }
        if free:
            varying.add(statement)
        if not statement.parameters and not free:
            constants.add(statement.name)
        if statement.parameters and free - {*statement.parameters}:
            functions_of_inputs.add(statement.name)
    return varying


def require_enough_digits(statements: Sequence[Statement], dialect: Dialect) -> None:
    """Refuse a constant that printing has left with no digit, or under a producer's default with only one."""
    remedy = dialect.rounding_remedy or "print the model with all its digits"
    for statement in statements:
        for number, parent in _numbers(statement.body):
            is_factor = parent is not None and parent.kind == "product"
            # An offset or a threshold loses no more by being printed as 0 than by any other rounding.
            is_offset = parent is not None and (
                parent.kind in ("sum", "compare") or parent.name.lower().endswith(("where", "min", "max"))
            )
            if re.fullmatch(r"0?\.00+" if is_factor else r"0?\.000+", number.name) and not is_offset:
                refuse(
                    number.error(
                        f"{number.text} could be a small constant that was rounded away, or exactly zero; "
                        f"{remedy}, or write 0 if it is exact"
                    ),
                    reading=_EXACT,
                )
    if dialect.fits_small_constants:
        for number in default_decimals(statements, dialect):
            if re.fullmatch(r"-?0\.00[1-9]", number.name):
                refuse(
                    number.error(
                        f"{number.text} could be exact, or the one digit that {dialect.name}'s default of 3 decimals "
                        f"has left; {remedy}, or write {number.name}0 if it is exact"
                    ),
                    reading=_EXACT,
                )


def default_decimals(statements: Sequence[Statement], dialect: Dialect) -> list[Syntax]:
    """The decimals of a text in which all have the 3 places that its producer prints by default, else none."""
    if not dialect.rounding_remedy:
        return []
    decimals = [number for each in statements for number, _ in _numbers(each.body) if "." in number.name]
    return decimals if all(re.search(r"\.\d{3}$", number.name) for number in decimals) else []


def _numbers(body: Syntax) -> Iterator[tuple[Syntax, Syntax | None]]:
    """Each number, with the operation that takes it. A sign does not count as one."""
    pending: list[tuple[Syntax, Syntax | None]] = [(body, None)]
    while pending:
        tree, parent = pending.pop()
        if tree.kind == "number":
            yield tree, parent
        is_sign = tree.kind == "sum" and len(tree.args) == 1
        pending += [(arg, parent if is_sign else tree) for arg in reversed(tree.args)]
