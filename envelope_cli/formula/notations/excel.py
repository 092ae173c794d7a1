"""Excel's cell formulas and the equations of its trend lines, as plain text."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from functools import reduce

from envelope_cli.errors import InputError
from envelope_cli.formula.model import ModelRequest
from envelope_cli.formula.notations.plain import Rewritten, Text, call, choice, negative, operation, passage_of, truth
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.tokens import NAME, SUPERSCRIPTS
from envelope_cli.formula.wording import listing, shorten

_ALIKE = (
    "abs exp sqrt sign log10 erf erfc sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh acosh atanh trunc"
)
# A name and its number of arguments -> the plain function or helper.
FUNCTIONS = {
    **{(name, 1): name for name in _ALIKE.split()},
    ("ln", 1): "log",
    ("log", 1): "log10",
    ("log", 2): "log_to_base",
    ("atan2", 2): "atan2_of_x_y",
    ("radians", 1): "deg2rad",
    ("degrees", 1): "rad2deg",
    ("int", 1): "floor",
    ("mod", 2): "floored_mod",
    ("round", 2): "round_away",
}
# Those of any number of arguments, by what they do to two.
FOLDS: dict[str, Callable[[Text, Text], Text]] = {
    "sum": lambda a, b: operation(a, "+", b),
    "product": lambda a, b: operation(a, "*", b),
    "min": lambda a, b: call("min", a, b),
    "max": lambda a, b: call("max", a, b),
    "and": lambda a, b: call("both", a, b)._replace(is_truth=True),
    "or": lambda a, b: call("either", a, b)._replace(is_truth=True),
}
_LEVELS = (("+", "-"), ("*", "/"), ("^",))  # loosest first; each groups to the left
_RELATIONS = {"=": "==", "<>": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_TRUTHS = {"true": truth("1 > 0"), "false": truth("1 < 0")}
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"{_NUMBER}|\$?{NAME}(?:\$[0-9]+)?|<>|[<>]=|\S")

_DECIMAL = r"[0-9]+(?:\.[0-9]+)?(?:E[-+][0-9]+)?"  # as a chart prints it
_TERM = re.compile(rf" ?([-+]?) ?({_DECIMAL})?(?: ?(x)(?:([2-6])|\^(-?{_DECIMAL}))?| ?([Ll]n\(x\)))?(?= ?[-+]|$)")
_EXPONENTIAL = re.compile(rf"(-?{_DECIMAL})?e(-?)({_DECIMAL})?x")
_POWER = re.compile(rf"(-?{_DECIMAL})?x(-?{_DECIMAL})")
_R_SQUARED = re.compile(r"\s*(?<![A-Za-z_])R\^?[²2] ?= ?[-0-9.,E]+\s*$")
_LOWER = str.maketrans(SUPERSCRIPTS, "0123456789-")
_MORE_DIGITS = "format the trend line's label as Scientific with 14 decimals, and copy it again"


def from_excel(source: SourceFile, request: ModelRequest) -> Rewritten:
    cells: list[tuple[int, str]] = []
    for number, typed in enumerate(source.text.replace("−", "-").split("\n"), 1):
        line = " ".join(typed.partition("#")[0].split()) if not re.search("#[A-Z/0]+[!?]|#N/A", typed) else typed
        is_open = bool(cells) and cells[-1][1].count("(") > cells[-1][1].count(")")
        if is_open or (cells and line[:1] in (*"+-*/^",)):  # a cell may have line breaks
            cells[-1] = cells[-1][0], f"{cells[-1][1]} {line}"
        elif line:
            cells.append((number, line))
    if any(re.match("y ?=", line) for _, line in cells):
        cells = [(number, rest) for number, line in cells if (rest := _R_SQUARED.sub("", line))]
    heads = [re.match(rf"(?:(\$?{NAME}(?:\$[0-9]+)?)(?:\(x\))? ?(?==))?(?:= ?){{0,2}}", line) for _, line in cells]
    assigned = [(head[1] or "").replace("$", "") for head in heads if head]
    reader, lines = _Reader([*request.inputs, *request.parameters, *assigned]), []
    for (number, line), head, name in zip(cells, heads, assigned, strict=True):
        try:
            text = reader.formula(line[head.end() if head else 0 :], name, is_cell=not name and line.startswith("="))
        except RecursionError:
            raise InputError(
                "this formula is nested past the limit; split it into cells", source.name, number
            ) from None
        except InputError as error:
            raise InputError(error.message, source.name, number) from None
        lines.append((number, f"{name} = {text}" if name else text))
    variables = reader.sole_input(request.inputs)
    for old, new in variables.items():
        lines = [(number, re.sub(rf"(?<![\w.]){old}\b", new, line)) for number, line in lines]
    return Rewritten(passage_of(lines, source.name, request.inputs), variables, tuple(reader.warnings))


def _trend_line(text: str) -> tuple[str, list[str]] | None:
    """The equation as a cell's formula, and its coefficients. Copying has lowered its exponents."""
    text, is_raised = re.subn(r"(?<=x)⁻?[⁰¹²³⁴-⁹]+(?= ?[-+]|$)", lambda found: "^" + found[0].translate(_LOWER), text)
    if found := _EXPONENTIAL.fullmatch(text):
        factor, sign, rate = found.groups()
        if factor and rate and rate.isdigit():
            raise InputError(
                f"{text} could be {factor}*EXP({sign}{rate}*x), or {factor}E{sign}{rate}*x; write the one that is meant"
            )
        return f"{factor or 1}*EXP({sign}{rate or 1}*x)", [*filter(None, (factor, rate))]
    if (found := _POWER.fullmatch(text)) and not re.fullmatch("[2-6]", found[2]):
        if found[2].startswith("-"):
            raise InputError(
                f"{text} could have the power x^{found[2]}, as in a trend line, or a difference;"
                f" write {text.replace('x', 'x^')} or {text.replace('x-', 'x - ')}"
            )
        return f"{found[1] or 1}*x^{found[2]}", [*filter(None, found.groups())]
    terms, position = [], 0
    while position < len(text):
        if not (term := _TERM.match(text, position)):
            return None
        sign, factor, x, lowered, raised, logarithm = term.groups()
        if not (factor or x or logarithm):
            return None
        if raised and not position and sign == "-" and not factor and not is_raised:
            raise InputError(f"{term[0]} is (-x)^n in a cell, but -(x^n) in a trend line; add the parentheses")
        power = "*LN(x)" if logarithm else f"*x^{lowered or raised}" if lowered or raised else "*x" if x else ""
        terms.append((sign, factor, power))
        position = term.end()
    if not any(power for _, _, power in terms):
        return None
    cell = "".join(f"{sign}{factor or 1}{power}" for sign, factor, power in terms)
    return cell, [factor for _, factor, _ in terms if factor]


def _with_decimal_points(text: str) -> str:
    """Commas are decimal marks if semicolons part the arguments, or if one stands in no function's parentheses."""
    calls: list[bool] = []
    is_decimal = ";" in text
    for mark in re.findall(r"\w?\(|[),]", text):
        is_decimal |= mark == "," and not any(calls)
        calls = calls[:-1] if mark == ")" else [*calls, len(mark) > 1] if mark != "," else calls
    if not is_decimal:
        is_open_question = "." not in text and not re.search(r"(?:\D|[A-Za-z$]\d+),|,\D", text)
        if is_open_question and re.search(r"(?i)\bLOG\((?=[^()]*[A-Z])[^()]*,", text):
            raise InputError(
                "the comma in LOG may mark decimals, or come before the base; write . or put a space after it"
            )
        return text
    numbers = re.findall("[0-9]*,[0-9]*", text)
    if numbers and ("." in text or (";" not in text and all(re.fullmatch(r"[1-9]\d?\d?,\d{3}", it) for it in numbers))):
        raise InputError(f"the comma in {numbers[0]} may mark decimals or thousands; write decimal points alone")
    return re.sub("(?<=[0-9]),(?=[0-9])", ".", text).replace(";", ",")


class _Reader:
    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.used: dict[str, None] = {}  # as typed
        self.truths: set[str] = set()  # the cells that may hold TRUE or FALSE
        self.warnings: list[str] = []
        self.tokens: Iterator[str] = iter(())
        self.next = ""

    def sole_input(self, inputs: Collection[str]) -> dict[str, str]:
        """The only input is a trend line's x, or the only relative cell, if nothing else stands for it."""
        unknown = [name for name in self.used if self._known(name) not in self.names]
        if len(inputs) != 1 or len(unknown) != 1 or any(self._known(name) in inputs for name in self.used):
            return {}
        return {unknown[0]: next(iter(inputs))} if re.fullmatch("x|[A-Z]{1,3}[0-9]+", unknown[0]) else {}

    def _known(self, typed: str) -> str:
        """Excel's names ignore letter case."""
        name = typed.replace("$", "")
        alike = {each for each in self.names if each.casefold() == name.casefold()}
        return alike.pop() if len(alike) == 1 else name

    def formula(self, text: str, cell: str, is_cell: bool) -> str:
        text = _with_decimal_points(text)
        if not is_cell and (trend := _trend_line(text)):
            if name := next((name for name in re.findall(r"x\d+", text) if name in self.names), None):
                raise InputError(
                    f"{name} could be that name, or a trend line's power of x; rename it, or write * and ^"
                )
            text = trend[0]
            self._require_digits(trend[1])
        self.tokens = iter(_TOKEN.findall(text))
        self.take()
        result = self.comparison()
        self.expect("")
        if result.is_truth:
            self.truths.add(cell)
        return result.text

    def _require_digits(self, coefficients: list[str]) -> None:
        for each in coefficients:
            if re.fullmatch(r"-?(?:[1-9]E[-+]\d+|0\.000[1-9])", each):
                raise InputError(
                    f"{each} could be exact, or the one digit that Excel shows by default; {_MORE_DIGITS},"
                    " or add a 0 to its digits if it is exact"
                )
        if all(len(re.sub(r"E.*|\D", "", each).lstrip("0")) <= 5 for each in coefficients):
            self.warnings.append(
                f"The trend line has 5 digits at most, so it may differ from the one that was fitted; {_MORE_DIGITS}."
            )

    def take(self) -> str:
        taken, self.next = self.next, next(self.tokens, "")
        return taken

    def expect(self, token: str) -> None:
        if self.next != token:
            raise self.unexpected()
        self.take()

    def unexpected(self) -> InputError:
        if self.next in (*":![{'\"&",):
            return InputError(f"{self.next} belongs to a range, a sheet or a text; write each number or name out")
        found = f"'{shorten(self.next)}'" if self.next else "end"
        return InputError(f"unexpected {found}; copy a cell from the formula bar, or a trend line's whole equation")

    def comparison(self) -> Text:
        result = self.chain(0)
        while self.next in _RELATIONS:
            relation, right = self.take(), self.chain(0)
            if result.is_truth or right.is_truth:
                raise InputError(
                    "Excel ranks TRUE and FALSE above all numbers, so a<x<b is no range; use AND(a<x, x<b) for that,"
                    " and otherwise compare numbers only, as in 1*(a<x)"
                )
            result = truth(f"{result.text} {_RELATIONS[relation]} {right.text}")
        return result

    def chain(self, level: int) -> Text:
        if level == len(_LEVELS):
            return self.signed()
        result = self.chain(level + 1)
        while self.next in _LEVELS[level]:
            operator, right = self.take(), self.chain(level + 1)
            result = _power(result, right) if operator == "^" else operation(result, operator, right)
        return result

    def signed(self) -> Text:
        """A sign binds more tightly than ^."""
        if self.next in ("+", "-"):
            return negative(self.signed()) if self.take() == "-" else self.signed()
        result = self.atom()
        while self.next == "%" and self.take():
            result = operation(result, "/", Text("100"))
        return result

    def atom(self) -> Text:
        if re.fullmatch(_NUMBER, self.next):
            return Text(self.take())
        if self.next == "(" and self.take():
            result = self.comparison()
            self.expect(")")
            return result
        if not re.match(rf"\$?{NAME}", self.next):
            raise self.unexpected()
        name = self.take()
        if self.next != "(":
            if name.lower() in _TRUTHS:
                return _TRUTHS[name.lower()]
            self.used[name] = None
            return Text(self._known(name), is_truth=self._known(name) in self.truths)
        self.take()
        arguments = [self.comparison()] if self.next != ")" else []
        while self.next == "," and self.take():
            arguments.append(self.comparison())
        self.expect(")")
        is_statistic = name.lower() in ("sum", "product", "min", "max", "average", "median")
        if is_statistic and (cell := next((it.text for it in arguments if it.text in self.truths), None)):
            raise InputError(f"{name.upper()} skips {cell} if that holds TRUE or FALSE; write 1*{cell} to count it")
        return _call(name.lower(), arguments)


def _choice(condition: Text, first: Text, second: Text) -> Text:
    """In this reader, `is_truth` says that a value may be TRUE or FALSE."""
    return choice(condition, first, second)._replace(is_truth=first.is_truth or second.is_truth)


def _power(base: Text, exponent: Text) -> Text:
    """Excel has no value for 0^0."""
    if any(re.fullmatch(r"-?[0.]*[1-9][\d.]*(?:[eE][-+]?\d+)?(?:/\d+)?", each.text) for each in (base, exponent)):
        return operation(base, "^", exponent)
    return call("power_but_0_to_0", base, exponent)


def _call(name: str, arguments: list[Text]) -> Text:
    if (name, len(arguments)) in FUNCTIONS:
        return call(FUNCTIONS[name, len(arguments)], *arguments)
    if name in ("and", "or", "not"):
        arguments = [each if each.is_truth else truth(f"{each.text} != 0") for each in arguments]
    match name, arguments:
        case "pi", []:
            return Text("math.pi")
        case "power", [base, exponent]:
            return _power(base, exponent)
        case "median", [a, b, c]:
            return call("max", call("min", a, b), call("min", call("max", a, b), c))
        case "not", [condition]:
            return truth(f"not {condition.text}")
        case "if", [_, _] | [_, _, _]:
            condition, first, second, *_ = *arguments, _TRUTHS["false"]
            return _choice(condition, first, second)
        case "ifs", [_, _, *_] if len(arguments) % 2 == 0:
            pieces = [*zip(arguments[::2], arguments[1::2], strict=True)]
            return reduce(lambda rest, piece: _choice(piece[0], piece[1], rest), reversed(pieces), Text("no_value(0)"))
        case "average", [_, *_]:
            return operation(reduce(FOLDS["sum"], arguments), "/", Text(str(len(arguments))))
        case _, [_, _, *_] if name in FOLDS:
            return reduce(FOLDS[name], arguments)
    counts = [str(count) for known, count in FUNCTIONS if known == name]
    if counts:
        raise InputError(
            f"{name.upper()} is not read with {len(arguments)} arguments; it takes {listing(counts, 'or')}"
        )
    raise InputError(
        f"{shorten(name.upper())}, as used here, is not read; write it with the manual's English functions"
    )
