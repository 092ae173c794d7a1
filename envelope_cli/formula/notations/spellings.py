"""The spellings of MATLAB, Fortran, C and word processors, as plain text. None of them is valid plain text.

A spelling also tells which languages the file may be in, so that `differences.py` can refuse what they read otherwise.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.formula.limits import MAX_TOKENS
from envelope_cli.formula.notations import differences
from envelope_cli.formula.notations.differences import FORTRAN, MATLAB, C
from envelope_cli.formula.notations.plain import EULER_WARNING, Rewritten, assigned_in, joined, names_in, passage_of
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.syntax import Passage
from envelope_cli.formula.text.tokens import NAME, SUPERSCRIPTS
from envelope_cli.formula.wording import listing
from envelope_cli.guards import refuse


class Spelling(NamedTuple):
    pattern: str
    plain: str  # a template for `Match.expand`
    languages: tuple[str, ...] = ()
    # It applies only at the "start" of a statement, after an "operand", or "inside" parentheses.
    place: str = ""
    unless: str = ""  # a name that gives the text another reading if the model has it
    refusal: str = ""
    declares: type | None = None
    without: str = ""  # a pattern that must be nowhere in the file


_DIGITS = r"(?:\d+\.\d*|\.\d+|\d+)"
_REAL = r"(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)"
_WORDS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=", "and": "and", "or": "or", "not": "not"}
_DOTTED = rf"(?i:\.(?:{'|'.join(_WORDS)})\.)"
_CIRCULAR = "sin cos tan asin acos atan atan2 sinh cosh tanh"
_SHARED = f"sqrt exp log log10 {_CIRCULAR}".split()
_OF_C = [*_SHARED, "fabs", "pow", "floor", "ceil", "cbrt", "erf", "expm1", "log1p", "log2", "hypot"]
# A function -> the plain one or the helper, and its language.
FUNCTIONS = {
    **{f"{name}f": (name, C) for name in _OF_C},
    **{f"d{name}": (name, FORTRAN) for name in (*_SHARED, "abs", "erf")},
    **{f"f{name}{suffix}": (name, C) for name in ("min", "max") for suffix in ("", "f")},
    **{f"{prefix}{name}1": (name, FORTRAN) for name in ("min", "max") for prefix in "ad"},
    **dict.fromkeys(("fmod", "fmodf"), ("truncated_mod", C)),
    **dict.fromkeys(("dble", "real", "float", "dfloat"), ("as_real", FORTRAN)),
    **dict.fromkeys(("int", "ifix", "idint"), ("trunc", FORTRAN)),
    **dict.fromkeys(("amod", "dmod"), ("truncated_mod", FORTRAN)),
    "nint": ("nearest_whole", FORTRAN),
    "alog": ("log", FORTRAN),
    "alog10": ("log10", FORTRAN),
    "modulo": ("floored_mod", FORTRAN),
    "rem": ("truncated_mod", MATLAB),
    "fix": ("trunc", MATLAB),
}
_LOOSER = r"&&|\|\||\b(?:and|or|not)\b"  # these bind less tightly than & and |
_QUALIFIERS = r"(?:(?:static|const|constexpr) +)*"
_ATTRIBUTES = r"(?:\([\w= ]+\)|\*[48])?(?:(?:, *(?:parameter|intent *\(\w+\)))* *:: *| +(?!function\b))"
_VARIABLE = r"(?=[A-Za-z_]\w* *(?:[=,;!\n]|$))"
SPELLINGS = (
    # Comments, and the ends and continuations of lines.
    Spelling(r"%\{[ \t]*\n(?:(?![ \t]*%[{}][ \t]*(?:\n|$)).*\n)*+[ \t]*%\}", "", (MATLAB,), "start"),
    Spelling(r"%\{[ \t]*\n", "", place="start",
             refusal="this comment is never closed, or holds another; give it one line %{ and one line %}"),
    Spelling(r"%(?! *[\d.]+ *(?:\n|$)).*", "", (MATLAB,), "start"),
    Spelling(r"!(?![=(]).*", "", (FORTRAN,), "start"),
    Spelling(r"//.*", "", (C,), "start"),
    Spelling(r"/\*(?s:.*?)\*/", " ", (C,)),
    Spelling(r"/\*", "", refusal="this comment is never closed; add */"),
    Spelling(r"(?<=\s)! +[^\W\d]{3,}(?![\w(]).*", "", (FORTRAN,), "operand"),
    Spelling(r"\.\.\..*\n", " ", (MATLAB,)),
    Spelling(r"&[ \t]*(?:!.*)?\n(?:[ \t]*&)?", " ", (FORTRAN,)),
    Spelling(r"\n {5}[&$]", " ", (FORTRAN,)),
    Spelling(r"\\\n", " "),
    Spelling(r";(?=\s*(?:[-+*^−]|/(?![/*])))", "",
             refusal="the next sign may continue the formula or not; remove it or the ;"),
    Spelling(";", ";", (MATLAB, C)),
    # Declarations.
    Spelling(rf"{_QUALIFIERS}(?:double|float) +{_VARIABLE}", "", (C,), "start", declares=float),
    Spelling(rf"{_QUALIFIERS}int +{_VARIABLE}", "", (C,), "start", declares=int),
    Spelling(rf"(?i:(?:real|double precision){_ATTRIBUTES}){_VARIABLE}", "", (FORTRAN,), "start", declares=float),
    Spelling(rf"(?i:integer{_ATTRIBUTES}){_VARIABLE}", "", (FORTRAN,), "start", declares=int),
    Spelling(r"\( *(?:double|float|int) *\)(?= *[\w(.])", "",
             refusal="a cast is read only in a .c file; write (1.0*n) for (double)n, and trunc(x) for (int)x"),
    Spelling(r"return +(?=[\w(.-][^=;\n]*;|.*\?.*;)", "", (C,), "start", "return"),
    Spelling(r"(\w+) *= *@ *(\([\w, ]+\))", r"\1\2 = ", (MATLAB,), "start"),
    # Numbers.
    Spelling(rf"({_DIGITS})d([-+]?\d+)(?![\w.])", r"\1e\2", (FORTRAN,), unless="d"),
    Spelling(rf"({_DIGITS})D([-+]?\d+)(?![\w.])", r"\1e\2", (FORTRAN,), unless="D"),
    Spelling(rf"({_REAL})_\w+", r"\1", (FORTRAN,)),
    Spelling(rf"({_REAL})f(?!\w|[-+]\d+(?![\d.]))", r"\1 ", (C,), unless="f"),
    Spelling(rf"({_REAL})F\b", r"\1", (C,), unless="F"),
    Spelling(r"M_PI\b", "pi", (C,), unless="M_PI"),
    Spelling(r"M_E\b", "exp(1)", (C,), unless="M_E"),
    Spelling(r"std::", "", (C,)),
    # Operators.
    Spelling(r"(\d+)\.\^", r"\1^", (MATLAB,)),
    Spelling(r"\.([*/^])", r"\1", (MATLAB,)),
    *(Spelling(rf"(?i:\.{word}\.)", f" {plain} ", (FORTRAN,)) for word, plain in _WORDS.items()),
    Spelling("/=", "!=", (FORTRAN,), "inside"),
    Spelling("~=", "!=", (MATLAB,), "inside"),
    Spelling("&&", " and ", (MATLAB, C)),
    Spelling(r"\|\|", " or ", (MATLAB, C), "operand"),
    Spelling("&", " and ", (MATLAB, C), "operand", without=_LOOSER),
    Spelling(r"\|", " or ", (MATLAB, C), "operand", without=_LOOSER),
    Spelling(r"\?", "?", (C,), "operand"),
    Spelling("%", "", place="operand", refusal="% may start a comment, or be a remainder or a percentage; start a"
             " comment with #; for a % b, write (a - b*floor(a/b)); for a percentage, write 5 [%]"),
    Spelling("//", "", place="operand", refusal="// may start a comment, or divide and round down as in Python; start"
             " a comment with #, and write floor(a/b) for a // b"),
    # Word processors.
    Spelling(r"\d+·(?!10[\^*⁻⁺⁰¹²³⁴-⁹])\d+", "",
             refusal="· between digits may be a decimal point or a product; write . or *"),
    Spelling(r"(?:[×·⋅]\s*10(?:\s?[-−–]\d+|[1-9])|(?:(?<=\d)|(?<=\d\s))[×·⋅]\s*10[1-3]\d)(?![\d.])", "",
             refusal="this may be a power of ten whose exponent was lowered by copying; write 1.5e-3 for that, and"
             " otherwise * for the product"),
    Spelling(rf"[/÷]\s*{_DIGITS}\s*[×·⋅]\s*10[⁺{SUPERSCRIPTS}]", "", refusal="the power of ten may belong to the"
             " divisor, or multiply the quotient; add parentheses"),
    Spelling(rf"[⁺{SUPERSCRIPTS}]*[⁰¹²³⁴-⁹](?:\.?\d| *+[.·]? *+(?<![⁰¹²³⁴-⁹])[⁺{SUPERSCRIPTS}]|[⁺⁻])", "",
             refusal="only a whole number is read in raised digits; write a power with ^, as in x^1.5 or x^(2 - 1)"),
    Spelling(rf"[⁺⁻]?[⁰¹²³⁴-⁹]+(?![{SUPERSCRIPTS}]|\s*(?:\^|\*\*))", r"^\g<0>", place="operand"),
    Spelling(r"(?:sin|cos|tan)h?[²³]", "", refusal="put the power after the argument, as in sin(x)²"),
    Spelling(r"√\s*(?=[(〖])", "sqrt"),
    Spelling(r"∛\s*(?=[(〖])", "cbrt"),
    Spelling(rf"√({NAME}|{_DIGITS})(?=[ \xa0]*(?:[),\n]|$)|\s+[-+−–]\s)", r"sqrt(\1)"),
    Spelling(r"π(?![^\W⁰¹²³⁴-⁹])", "pi", unless="π"),
    Spelling("[–‐‑‒]", "-"),
    Spelling("[÷∕]", "/"),
    Spelling("[∗∙✕]", "*"),
    Spelling("[⩽≦]", "<="),
    Spelling("[⩾≧]", ">="),
    Spelling("〖", "("),
    Spelling("〗", ")"),
    Spelling("[\u200b\u2061]", " "),  # a space without width, and the mark that Word puts after a function's name
)  # fmt: skip
_SUFFIXES = {".m": MATLAB, ".f": FORTRAN, ".for": FORTRAN, ".f90": FORTRAN, ".f95": FORTRAN}
_ANY = "|".join(f"(?:{each.pattern})" for each in SPELLINGS)
_PLAIN = rf"""(?x)\#.* | "[^"\n]*" | (?<=[(,\s])'[^'\n]*' | (?<=[\d.\s])(?<!,\s)\[[^\[\]\n,]*\] | {NAME} | [^\S\n]+
    | (?:\d+(?:(?!{_DOTTED}|\.\.\.)\.\d*)?|\.\d+)(?:[eE][-+−]?\d+)? | \*\* | [<>=!]= | (?s:.)"""
_MATLAB_HEAD = re.compile(r"^[ \t]*function +\[?([\w, ]+?)\]? *= *\w+ *\(([\w, ]*)\)", re.M)
# Every spelling has one of these, so a large plain formula is passed over quickly.
_TELLING = re.compile(
    rf"[^\0-~]|[%!;&|?~@:\\]|/[/*=]|\.[*/^.]|[\d.][dDfF_]|{_DOTTED}|M_|\b(?i:double|integer|{'|'.join(FUNCTIONS)})\b"
)
_DECLARED = re.compile(r"([A-Za-z_]\w*)(?= *(?:(=)|[,;!\n]|$))")
_MOD = re.compile(r"(?i)(?<![\w.])mod(?=\s*\()")
_CALL = re.compile(r"\s*\(")
_RAISED = str.maketrans(f"{SUPERSCRIPTS}⁺", "0123456789-+")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since that is slow, and most formulas need none of the spellings."""
    return re.compile(pattern)


@dataclass
class _Level:
    """The text inside one pair of parentheses, or a statement."""

    start: int  # where its latest expression starts, among the pieces
    choices: list[str] = field(default_factory=list)  # the last sign of each `c ? a : b` that is open


class _Respeller:
    def __init__(self, source: SourceFile, inputs: Collection[str]) -> None:
        self.file, self.text = source.name, source.text
        uncommented = re.sub(r"(?:#|(?<!\[)%|//|!(?!=)).*", "", self.text)
        self.own = {*inputs, *assigned_in(uncommented)}
        self.readable = {*inputs, *names_in(re.sub(r"\b\w+\s*(?:\([\w, ]*\)\s*)?=(?!=)", "", uncommented))}
        self.present = {it.without for it in SPELLINGS if it.without and re.search(it.without, uncommented)}
        self.marks: list[tuple[str, ...]] = []
        if language := _SUFFIXES.get(PurePath(self.file).suffix.lower()):
            self.marks.append((language,))
        self.pieces: list[str] = []
        self.origins, self.line, self.last = [1], 1, "\n"
        self.levels = [_Level(0)]
        self.types: dict[str, type] = {}  # of the names that are declared
        self.declaring: type | None = None  # in the statement under way

    def applies(self, spelling: Spelling) -> bool:
        is_operand = self.last[-1].isalnum() or self.last[-1] in ")]._"
        places = {"start": self.last == "\n" and len(self.levels) == 1, "operand": is_operand}
        if spelling.unless in (self.readable if len(spelling.unless) == 1 and spelling.languages else self.own):
            return False
        if spelling.without in self.present:
            return False
        return places.get(spelling.place, len(self.levels) > 1 or not spelling.place)

    def run(self) -> list[tuple[int, str]]:
        if not _TELLING.search(uncommented := re.sub("#.*", "", self.text)):
            return list(enumerate(uncommented.split("\n"), 1))
        position = 0
        while position < len(self.text):
            typed, plain = self.declared(position) or self.respelt(position) or self.kept(position)
            self.line += typed.count("\n")
            position += len(typed)
            self.put(plain)
            if len(self.pieces) > 3 * MAX_TOKENS:
                raise InputError(f"the text is longer than the limit of {MAX_TOKENS:,} signs", self.file, self.line)
        self.close_choices()
        return list(zip(self.origins, "".join(self.pieces).split("\n"), strict=True))

    def declared(self, position: int) -> tuple[str, str] | None:
        """A name in a declaration. It is left out unless it is given a value."""
        if not self.declaring or self.last != "\n" or not (found := _DECLARED.match(self.text, position)):
            return None
        self.types[found[1]] = self.declaring
        return found[0], found[0] if found[2] else ""

    def respelt(self, position: int) -> tuple[str, str] | None:
        if not _compiled(_ANY).match(self.text, position):
            return None
        mark = {"%": MATLAB, "!": FORTRAN}.get(self.text[position])
        if mark and (mark,) in self.marks and not self.text.startswith(("!=", "%{"), position):
            end = self.text.find("\n", position)
            return self.text[position : end if end > 0 else None], ""
        for spelling in SPELLINGS:
            if (found := _compiled(spelling.pattern).match(self.text, position)) and self.applies(spelling):
                if spelling.refusal:
                    error = InputError(f"at '{found[0].strip()}': {spelling.refusal}", self.file, self.line)
                    refuse(error, reading="each sign is a plain operator, with · and × for products")
                    continue
                self.marks += [spelling.languages] * bool(spelling.languages and spelling.languages not in self.marks)
                self.declaring = spelling.declares or self.declaring
                plain = found.expand(spelling.plain).translate(_RAISED)
                return found[0], plain if "π" in self.own else plain.replace("(π)", "(pi)")
        return None

    def kept(self, position: int) -> tuple[str, str]:
        found = _compiled(_PLAIN).match(self.text, position)
        assert found
        typed = found[0]
        if typed.lower() in FUNCTIONS and typed not in self.own and _CALL.match(self.text, found.end()):
            name, language = FUNCTIONS[typed.lower()]
            self.marks += [(language,)] * ((language,) not in self.marks)
            return typed, name
        if re.fullmatch("[\U0001d400-\U0001d7cb]+", typed) and typed not in self.own:  # an equation editor's italics
            name = unicodedata.normalize("NFKC", typed)
            return typed, "pi" if name == "π" and name not in self.own else name
        return typed, "" if typed.startswith("#") else typed

    def close_choices(self) -> None:
        choices = self.levels[-1].choices
        while choices and choices[-1] == ":":
            choices.pop()
            self.pieces.append(")")
            self.last = ")"

    def put(self, plain: str) -> None:
        level = self.levels[-1]
        if plain in (";", "\n") and len(self.levels) == 1:
            self.declaring = None
        if plain in (")", ",", ":", ";"):
            self.close_choices()
        if plain == "?" and level.start < len(self.pieces):
            self.pieces[level.start] = "where(" + self.pieces[level.start]
            level.choices.append("?")
            plain = ","
        elif plain == ":" and level.choices:
            level.choices[-1], plain = ":", ","
        elif (plain == ";" or (plain == "," and self.declaring)) and len(self.levels) == 1:
            plain, level.start = "\n", len(self.pieces) + 1
        self.pieces.append(plain)
        if plain == "(":
            self.levels.append(_Level(len(self.pieces)))
        elif plain == ")" and len(self.levels) > 1:
            self.levels.pop()
        elif plain in (",", "="):
            level.start = len(self.pieces)
        if plain == "\n":
            self.origins.append(self.line)
        self.last = plain if plain == "\n" else plain.strip() or self.last


def respelt(source: SourceFile, inputs: Collection[str], outputs: Collection[str]) -> Rewritten:
    results: list[str] = []
    if head := _MATLAB_HEAD.search(source.text):
        source, results = _matlab_body(source, head, inputs), re.findall(r"\w+", head[1])
        if len(results) > 1 and not {*outputs} <= {*results}:
            problem = f"the model could be {listing(results, 'or')}; name the spec's outputs like these, or return one"
            raise _error_at(source, head.start(), problem)
    respeller = _Respeller(source, inputs)
    respeller.marks += [(MATLAB,)] * bool(head)
    lines, warnings = respeller.run(), []
    text = "\n".join(line for _, line in lines)
    is_declared = "E" in respeller.own or "E" in names_in(" ".join(re.findall(r"\([\w, ]*+\)\s*=(?!=)", text)))
    if not is_declared and re.search(r"\b(?:Abs|Max|Min)\(|\bE\*\*[^\d]", text):
        bare = re.compile(r"(?<![\w.])E\b(?![^\[]*\])")
        warnings += [EULER_WARNING] * bool(bare.search(text))
        lines = [(number, bare.sub("exp(1)", line)) for number, line in lines]
    languages = differences.possible_languages(respeller.marks, text)
    if any(C in each for each in respeller.marks) and (end := re.search(r"(?m)^[ \t]*#endif\b", source.text)):
        problem = "#if leaves lines out in C, but is a comment here; keep only the lines that count, or use a .c file"
        raise _error_at(source, end.start(), problem)
    gap = r"[ \t]*" if languages == {C} else ""  # elsewhere, "# define the gain" is a comment
    if macro := re.search(rf"(?m)^[ \t]*#{gap}define[ \t]+\w", source.text):
        problem = (
            "#define is a macro in C, but a comment here; write it as an assignment, or reword it if it is a comment"
        )
        refuse(_error_at(source, macro.start(), problem), reading="a line that starts with #define is a comment")
    own = {name.lower() for name in respeller.own}
    if "mod" not in own and (call := _MOD.search(text)):
        meant = _mod_in(languages, joined(lines, source.name), call.start())
        lines = [(number, _MOD.sub(meant, line)) for number, line in lines]
    typed = joined(lines, source.name)
    if not own & {"ln", "log"}:
        differences.refuse_two_logarithms(typed)
    if languages:
        differences.refuse_differences(typed, languages, respeller.types, outputs, results)
    else:
        differences.refuse_unmarked(typed)
    return Rewritten(passage_of(lines, source.name, inputs), warnings=tuple(warnings))


def _error_at(source: SourceFile, position: int, message: str) -> InputError:
    return Passage(source.text, source.name).error(message, position)


def _mod_in(languages: set[str], passage: Passage, position: int) -> str:
    if languages == {FORTRAN}:
        return "truncated_mod"
    if MATLAB in languages and FORTRAN not in languages and "**" not in passage.text:
        return "floored_mod"
    raise passage.error(
        "mod(a, b) has the sign of b in MATLAB, Excel and PySR, but that of a in Fortran; write floored_mod for the"
        " first, or pass the --dialect, and truncated_mod for the second",
        position,
    )


def _matlab_body(source: SourceFile, head: re.Match[str], inputs: Collection[str]) -> SourceFile:
    """A function's lines without its first and last. Its parameters are inputs by name."""
    for name in re.findall(r"\w+", head[2]):
        if name not in inputs:
            raise _error_at(source, head.end(), f"the parameter {name} is no input; give it the name of one")
    body = re.sub(r"\n[ \t]*end(?:function)?;?\s*\Z", "", source.text[: head.start()] + source.text[head.end() :])
    return SourceFile(source.name, body.encode())
