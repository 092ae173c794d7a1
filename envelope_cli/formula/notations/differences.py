"""Refusals of text that MATLAB, Fortran or C reads otherwise than envcert, in a file that may be in that language."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.syntax import Passage, Syntax
from envelope_cli.formula.wording import listing

MATLAB, FORTRAN, C = "MATLAB", "Fortran", "C"
# Plain text that tells which of those languages a file is not in.
_EXCLUDED = {r"\^": {C, FORTRAN}, r"\*\*": {C, MATLAB}, r"\bpow\(": {MATLAB, FORTRAN}}
_KEEPING_INTEGERS = ("abs", "min", "max", "where", "floor")


def refuse_differences(
    passage: Passage, text: str, marks: Sequence[Collection[str]], reals: Collection[str], results: Sequence[str]
) -> None:
    """Each of `marks` has the languages of one spelling. If no language has them all, any of them may be meant.

    `reals` are the names that are declared so, and `results` those that a MATLAB function returns.
    """
    languages = set.intersection(*map(set, marks)) or set[str]().union(*marks)
    for pattern, excluded in _EXCLUDED.items():
        languages = (languages - excluded or languages) if re.search(pattern, text) else languages
    if C not in languages and (broken := re.search(r"\n[ \t]+[-+*/]", passage.text)):
        problem = f"in {listing(sorted(languages))}, this sign does not continue the line above as an operator"
        raise passage.error(f"{problem}; if it should, join the two lines", broken.end())
    if FORTRAN in languages and (marked := re.search(r"\n {5}[1-9]", passage.text)):
        problem = "a digit in column 6 may be a number, or continue the line above as in fixed-form Fortran"
        raise passage.error(f"{problem}; join the two lines, with the digit only if it is a number", marked.end())
    statements = parse_statements(passage)
    if results and statements and statements[-1].name not in results:
        raise statements[-1].error(f"the function returns {listing(results)}, so end it with that assignment")
    integers: set[str] = set()
    spellings: dict[str, str] = {}
    for statement in statements:
        whole: set[Syntax] = set()
        trees = list(statement.body.walk())
        for tree in reversed(trees):
            if fault := _difference(tree, languages, whole):
                raise tree.error(f"{tree.text} {fault}")
            if _is_integer(tree, whole, integers):
                whole.add(tree)
        if statement.body in whole and statement.name not in reals:
            integers.add(statement.name)
        for name in (statement.name, *(tree.name for tree in trees if tree.kind == "name")):
            if FORTRAN in languages and (other := spellings.setdefault(name.lower(), name)) != name:
                raise statement.error(f"{name} and {other} are two names here, but one in Fortran; rename one")


def _is_integer(tree: Syntax, whole: Collection[Syntax], names: Collection[str]) -> bool:
    """Whether it may have an integer type, given those of its parts that may."""
    if tree.kind in ("number", "name"):
        return tree.name in names or (tree.name.lstrip("-").isdigit() and not tree.unit)
    if tree.kind == "call" and tree.name.lower() not in _KEEPING_INTEGERS:
        return False
    return tree.is_condition or tree.name.lower() == "floor" or all(each in whole for each in tree.args)


def _difference(tree: Syntax, languages: set[str], whole: Collection[Syntax]) -> str:
    if tree.kind == "product" and (dividing := sorted(languages & {C, FORTRAN})):
        for operator, operand in zip(tree.operators, tree.args, strict=True):
            if operand not in whole:
                break
            if operator == "/":
                return (
                    f"divides whole numbers, which in {listing(dividing)} drops the fraction, so that 1/2 is 0; write"
                    " 1.0/2 for a half, and otherwise the whole number that is meant"
                )
    if tree.kind == "power":
        base, exponent = tree.args
        while exponent.kind == "sum" and len(exponent.args) == 1 and not exponent.parenthesised:
            exponent = exponent.args[0]
        if MATLAB in languages and exponent.kind == "power" and not exponent.parenthesised:
            return "is (a^b)^c in MATLAB, but a^(b^c) in mathematics; add the parentheses"
        if languages == {C} and base in whole and tree.args[1] in whole:
            return "is 'exclusive or' in C, but a power in mathematics; write pow(a, b) for the power"
        is_count = tree.args[1].kind == "number" and tree.args[1].value >= 0
        if FORTRAN in languages and base in whole and tree.args[1] in whole and not is_count:
            return "is a power of whole numbers, which in Fortran is 0 if the exponent is negative; write 10.0 for 10"
    if tree.kind == "compare" and len(tree.args) > 2 and (chaining := sorted(languages & {C, MATLAB})):
        return f"is a range in mathematics, but (a < x) < b in {listing(chaining)}; write a < x && x < b for a range"
    if tree.kind == "number" and C in languages and re.fullmatch("-?0[0-9]+", tree.name):
        return "is octal in C, but decimal elsewhere; write it without the first 0"
    if tree.kind == "call" and tree.name == "abs" and C in languages and MATLAB not in languages:
        return "drops the fraction in C, but not in C++; write fabs to keep it"
    if tree.kind == "call" and tree.name == "square" and languages == {MATLAB}:
        return "is a square wave in MATLAB, but a power here; write x^2 for the power"
    return ""
