"""Refusals of text that MATLAB, Fortran or C reads otherwise than envcert, in a file that may be in that language."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from envelope_cli.formula.text.parser import parse_statements
from envelope_cli.formula.text.syntax import Passage, Statement, Syntax
from envelope_cli.formula.wording import listing
from envelope_cli.guards import refuse

MATLAB, FORTRAN, C = "MATLAB", "Fortran", "C"
# Plain text that tells which of those languages a file is not in.
_EXCLUDED = {r"\^": {C, FORTRAN}, r"\*\*": {C, MATLAB}, r"\bpow\(": {MATLAB, FORTRAN}}
_KEEPING_INTEGERS = ("abs", "min", "max", "where", "truncated_mod", "floored_mod")
_GIVING_INTEGERS = ("trunc", "nearest_whole")
_IN_CAPITALS = re.compile(r"(?<![\w.])(?:SQRT|EXP|LOG|LOG10|ABS|MIN|MAX|MOD|A?(?:SIN|COS|TAN)H?|ATAN2) *\(")
_ONLY_PLAIN = re.compile(r"[\^\[]|\b(?:np|numpy|math)\.|\b(?:where|ln)\(")
_MATHEMATICS = "the formula is mathematics on real numbers, and no code in MATLAB, Fortran or C"


def possible_languages(marks: Sequence[Collection[str]], text: str) -> set[str]:
    """Each of `marks` has the languages of one spelling. If no language has them all, any of them may be meant."""
    if "**" in text and _IN_CAPITALS.search(text) and not _ONLY_PLAIN.search(text):
        marks = [*marks, (FORTRAN,)]
    languages = (set.intersection(*map(set, marks)) or set[str]().union(*marks)) if marks else set()
    for pattern, excluded in _EXCLUDED.items():
        languages = (languages - excluded or languages) if re.search(pattern, text) else languages
    return languages


def refuse_unmarked(passage: Passage) -> None:
    """Of text that is valid as it stands: whole numbers, if it calls functions as C or Fortran does."""
    if _ONLY_PLAIN.search(passage.text):
        return
    is_c = "**" not in passage.text and re.search(r"(?<![\w.])(?:pow|fabs) *\(", passage.text)
    if (is_c or _IN_CAPITALS.search(passage.text)) and "/" in passage.text:
        statements = parse_statements(passage)
        if not is_c or len(statements) == 1:  # several would need a `;`
            for statement in statements:
                _is_whole(statement.body, {C if is_c else FORTRAN}, ())


def refuse_two_logarithms(passage: Passage) -> None:
    found = re.search(r"(?i)(?<![\w.])log\s*\(", passage.text)
    if found and re.search(r"(?i)(?<![\w.])ln\s*\(", passage.text):
        refuse(
            passage.error("beside ln, log may have base 10, or be natural too; write log10 or ln", found.start()),
            reading="log is the natural logarithm",
        )


def refuse_differences(
    passage: Passage, languages: set[str], types: Mapping[str, type], outputs: Collection[str], results: Sequence[str]
) -> None:
    """`types` has int or float for each declared name, and `results` the names that a MATLAB function returns."""
    if C not in languages and (broken := re.search(r"\n[ \t]+[-+*/]", passage.text)):
        problem = f"in {listing(sorted(languages))}, this sign does not continue the line above as an operator"
        refuse(passage.error(f"{problem}; if it should, join the two lines", broken.end()), reading=_MATHEMATICS)
    if FORTRAN in languages and (marked := re.search(r"\n {5}[1-9]", passage.text)):
        problem = "a digit in column 6 may be a number, or continue the line above as in fixed-form Fortran"
        refuse(
            passage.error(f"{problem}; join the two lines, with the digit only if it is a number", marked.end()),
            reading=_MATHEMATICS,
        )
    statements = parse_statements(passage)
    if results and statements and statements[-1].name not in results:
        raise statements[-1].error(f"the function returns {listing(results)}, so end it with that assignment")
    names = {tree.name for each in statements for tree in each.body.walk() if tree.kind == "name"}
    names |= {each.name for each in statements}
    implicit: set[str] = set()
    if FORTRAN in languages:
        _refuse_letter_case(statements)
        declared = {name.lower(): kind for name, kind in types.items()}
        types = {name: declared[name.lower()] for name in names if name.lower() in declared}
        labels = {*outputs, *(each.name for each in statements[-1:])}  # of the spec's real numbers
        implicit = {name for name in names - labels - types.keys() if re.match("(?i)[i-n]", name)}
    integers = implicit | {name for name, kind in types.items() if kind is int}
    for statement in statements:
        for tree in statement.body.walk():
            if fault := _difference(tree, languages):
                refuse(tree.error(f"{tree.text} {fault}"), reading=_MATHEMATICS)
        if _is_whole(statement.body, languages, integers):
            integers |= {statement.name} if types.get(statement.name) is not float else set()
        elif (name := statement.name) in integers:
            keep = f"declare it as real :: {name}" if FORTRAN in languages else "declare it as double"
            rule = ", as Fortran's names from I to N are by default" if name in implicit else ""
            refuse(
                statement.error(
                    f"{name} may keep the fraction, or drop it as an integer{rule}; {keep} for the first, and write"
                    " trunc(...) around its value for the second"
                ),
                reading=_MATHEMATICS,
            )


def _refuse_letter_case(statements: Sequence[Statement]) -> None:
    spellings: dict[str, str] = {}
    for statement in statements:
        for name in (statement.name, *(tree.name for tree in statement.body.walk() if tree.kind == "name")):
            if (other := spellings.setdefault(name.lower(), name)) != name:
                refuse(
                    statement.error(f"{name} and {other} are two names here, but one in Fortran; rename one"),
                    reading=_MATHEMATICS,
                )


def _is_whole(body: Syntax, languages: set[str], integers: Collection[str]) -> bool:
    """Whether it may have an integer type. Arithmetic on such values is refused where it is not that of reals."""
    whole: set[Syntax] = set()
    for tree in reversed([*body.walk()]):
        if fault := _integer_difference(tree, languages, whole):
            refuse(tree.error(f"{tree.text} {fault}"), reading=_MATHEMATICS)
        name, of_whole = tree.name.lower(), all(each in whole for each in tree.args[tree.name == "where" :])
        if tree.kind in ("number", "name"):
            is_whole = tree.name in integers or (name.lstrip("-").isdigit() and not tree.unit)
        elif tree.kind == "call":
            gives = name in _GIVING_INTEGERS or tree.name in integers or (name == "floor" and FORTRAN in languages)
            is_whole = gives or (name in _KEEPING_INTEGERS and of_whole)
        else:
            is_whole = tree.is_condition or of_whole
        if is_whole:
            whole.add(tree)
    return body in whole


def _integer_difference(tree: Syntax, languages: set[str], whole: Collection[Syntax]) -> str:
    if tree.kind == "product" and (dividing := sorted(languages & {C, FORTRAN})):
        for operator, operand in zip(tree.operators, tree.args, strict=True):
            if operand not in whole:
                break
            if operator == "/":
                return (
                    f"may divide whole numbers, which in {listing(dividing)} drops the fraction, so that 1/2 is 0;"
                    " for a/b, write 1.0*a/b to keep the fraction, or trunc(1.0*a/b) to drop it"
                )
    if tree.kind == "power" and all(each in whole for each in tree.args):
        if languages == {C}:
            return "is 'exclusive or' in C, but a power in mathematics; write pow(a, b) for the power"
        if FORTRAN in languages and not (tree.args[1].kind == "number" and tree.args[1].value >= 0):
            return "is a power of whole numbers, which in Fortran is 0 if the exponent is negative; write 10.0 for 10"
    return ""


def _difference(tree: Syntax, languages: set[str]) -> str:
    if tree.kind == "power":
        exponent = tree.args[1]
        while exponent.kind == "sum" and len(exponent.args) == 1 and not exponent.parenthesised:
            exponent = exponent.args[0]
        if MATLAB in languages and exponent.kind == "power" and not exponent.parenthesised:
            return "is (a^b)^c in MATLAB, but a^(b^c) in mathematics; add the parentheses"
    if tree.kind == "compare" and len(tree.args) > 2 and (chaining := sorted(languages & {C, MATLAB})):
        return f"is a range in mathematics, but (a < x) < b in {listing(chaining)}; write a < x && x < b for a range"
    negates_bare = tree.kind == "not" and tree.args[0].kind == "compare" and not tree.args[0].parenthesised
    if negates_bare and (tight := sorted(languages & {C, MATLAB})):
        return f"negates all of it in Python, but its first operand in {listing(tight)}; add parentheses after not"
    if tree.kind == "number" and C in languages and re.fullmatch("-?0[0-9]+", tree.name):
        return "is octal in C, but decimal elsewhere; write it without the first 0"
    if tree.kind == "call" and tree.name == "abs" and C in languages and MATLAB not in languages:
        return "drops the fraction in C, but not in C++; write fabs to keep it"
    if tree.kind == "call" and tree.name == "square" and languages == {MATLAB}:
        return "is a square wave in MATLAB, but a power here; write x^2 for the power"
    return ""
