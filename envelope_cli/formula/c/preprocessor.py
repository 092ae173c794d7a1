"""Translation phases 2 to 4 of ISO C: line splices, comments, directives and macros."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.formula.c.headers import HEADERS, PREDEFINED
from envelope_cli.formula.c.limits import MAX_INCLUDES, MAX_TOKENS, Work, unsupported
from envelope_cli.formula.limits import MAX_MODEL_BYTES
from envelope_cli.formula.source import ReadNamed, SourceFile
from envelope_cli.formula.wording import shorten

_TOKEN = re.compile(
    r"""(?P<blank>[^\S\n]+|//.*|/\*(?s:.*?)\*/) | /\* | \.?[0-9](?:[eEpP][+-]|[\w.])* | \w+
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \.\.\. | <<=? | >>=? | -> | \+\+ | -- | && | \|\| | \#\#
    | [-+*/%&|^<>=!]= | (?s:.)""",
    re.VERBOSE,
)
_CHANGES_ARITHMETIC = re.compile(
    r"FP_CONTRACT (ON|DEFAULT)|FENV_ROUND|optimize|fast|float_control|fp[ _]|pack|_macro|reduction|simd|weak"
)
_STAYS_EXACT = re.compile(r'(?i)(GCC optimize[ ("]+(-f)?|clang )?fp.contract ?[=(] ?off[ ")]*')
_RESERVED = re.compile(r"(?!__cplusplus$)_[A-Z_]\w*")  # names that a compiler may define


class Origin(NamedTuple):
    file: str
    line: int

    def error(self, message: str) -> InputError:
        return InputError(message, self.file, self.line)


class Token(NamedTuple):
    text: str
    origin: Origin
    spaced: bool = True  # white space comes before it
    hidden: frozenset[str] = frozenset()  # the macros that wrote it, which do not expand again


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None  # None unless it is like a function
    body: tuple[str, ...]


@dataclass
class _Conditional:
    origin: Origin
    active: bool
    settled: bool  # no later branch is taken
    has_else: bool = False


class Preprocessor:
    """`evaluate` tells whether a constant expression is other than 0.

    A name of the compiler's is not defined, and a constant of math.h such as `M_PI` is, unless it is `flipped`.
    """

    def __init__(
        self, read_named: ReadNamed, evaluate: Callable[[str], bool], flipped: frozenset[str] = frozenset()
    ) -> None:
        self.read_named, self.evaluate, self.flipped = read_named, evaluate, flipped
        self.up_to_compiler: dict[str, Origin] = {}  # names of either kind that a condition asked for
        self._stated: set[str] = set()  # by a directive in the user's files
        self.macros: dict[str, Macro] = {}
        self.output: list[Token] = []
        self.tested: dict[str, None] = {}  # names that a condition asked for, and that nothing has defined
        self._once: set[str] = set()
        self._tokens = Work(MAX_TOKENS, f"with its macros, the file is past the limit of {MAX_TOKENS:,} tokens")
        self._includes = Work(MAX_INCLUDES, f"there are more than {MAX_INCLUDES} includes; add include guards")
        self.read(SourceFile("", PREDEFINED.encode()))
        self.macros |= {name: Macro(None, ("999999999",)) for name in flipped if _RESERVED.fullmatch(name)}

    def read(self, source: SourceFile, folder: PurePosixPath | None = None) -> None:
        source.limit_size(MAX_MODEL_BYTES)
        conditionals: list[_Conditional] = []
        pending: list[Token] = []
        origin = Origin(source.name, 1)
        try:
            for line in self._lines(source):
                origin, is_active = line[0].origin, not conditionals or conditionals[-1].active
                if line[0].text != "#":
                    pending += line if is_active else ()
                elif len(line) > 1:
                    self.output += self._expanded(pending)
                    pending = []
                    if not self._conditional(line[1].text, line[2:], origin, conditionals) and is_active:
                        self._directive(line[1].text, line[2:], origin, folder or PurePosixPath())
            self.output += self._expanded(pending)
        except InputError as error:
            raise error if error.file else origin.error(error.message) from None
        if conditionals:
            raise conditionals[-1].origin.error("this #if has no #endif")

    def _lines(self, source: SourceFile) -> Iterator[list[Token]]:
        if found := re.search(r"\?\?/|\\[^\S\n]+\n", source.text):
            problem = (
                "compilers differ on the trigraph ??/, and on spaces after a backslash that ends a line; remove it"
            )
            raise InputError(problem, source.name, source.text.count("\n", 0, found.start()) + 1)
        splices = [each.start() - 2 * count for count, each in enumerate(re.finditer(r"\\\n", source.text))][::-1]
        line: list[Token] = []
        origin, spaced = Origin(source.name, 1), True
        for match in _TOKEN.finditer(source.text.replace("\\\n", "") + "\n"):
            text = match[0]
            while splices and splices[-1] <= match.start():
                splices.pop()
                origin = Origin(source.name, origin.line + 1)
            if text == "/*":
                raise origin.error("this comment is not closed; end it with */")
            if is_blank := text == "\n" or match.lastgroup is not None:
                if "\n" in text:
                    origin = Origin(source.name, origin.line + text.count("\n"))
                if text == "\n" and line:
                    yield line
                    line = []
            else:
                self._tokens.spend()
                line.append(Token(text, origin, spaced))
            spaced = is_blank

    def _conditional(self, name: str, rest: list[Token], origin: Origin, stack: list[_Conditional]) -> bool:
        """Follow the directive if it is a conditional one."""
        if name in ("if", "ifdef", "ifndef"):
            stack.append(_Conditional(origin, False, bool(stack) and not stack[-1].active))
        elif name not in ("elif", "elifdef", "elifndef", "else", "endif"):
            return False
        elif not stack or (stack[-1].has_else and name != "endif"):
            raise InputError(f"this #{name} has no #if")
        if name == "endif":
            stack.pop()
            return True
        top = stack[-1]
        top.active = not top.settled and (name == "else" or self._holds(name, rest))
        top.settled, top.has_else = top.settled or top.active, name == "else"
        return True

    def _is_defined(self, name: str, origin: Origin) -> bool:
        is_optional = name.startswith("M_") if name in self.macros else _RESERVED.fullmatch(name)
        if name not in self._stated and is_optional:
            self.up_to_compiler.setdefault(name, origin)
        elif name not in self._stated and name not in self.macros:
            self.tested[name] = None
        return name in self.macros

    def _holds(self, directive: str, tokens: list[Token]) -> bool:
        if not tokens:
            raise InputError(f"#{directive} needs a condition")
        is_defined = partial(self._is_defined, origin=tokens[0].origin)
        if directive.endswith("def"):
            return is_defined(tokens[0].text) != directive.endswith("ndef")
        text = " ".join(each.text for each in tokens)
        text = re.sub(r"\bdefined (?:\( (\w+) \)|(\w+))", lambda it: str(int(is_defined(it[1] or it[2]))), text)
        words = [each.text for each in self._expanded([tokens[0]._replace(text=word) for word in text.split()])]
        if "defined" in words:
            raise InputError("defined needs a name, and cannot come out of a macro")
        for word in filter(str.isidentifier, words):
            is_defined(word)
        words = ["0" if word.isidentifier() else word for word in words]
        widest = [re.sub("[lL]", "", word) + "LL" if word[0].isdigit() else word for word in words]
        return self.evaluate(" ".join(widest))

    def _directive(self, name: str, rest: list[Token], origin: Origin, folder: PurePosixPath) -> None:
        text = "".join(" " * each.spaced + each.text for each in rest).strip()
        if name in ("define", "undef") and not (rest and rest[0].text.isidentifier()):
            raise InputError(f"#{name} needs a name")
        if name in ("define", "undef") and origin.file:
            self._stated.add(rest[0].text)
        if name == "define":
            if origin.file or rest[0].text not in self.flipped:
                self.macros[rest[0].text] = _macro(rest[1:])
            self.tested.pop(rest[0].text, None)
            if _RESERVED.fullmatch(rest[0].text) and rest[-1].text != "0":  # an include guard, and no switch
                self.up_to_compiler.pop(rest[0].text, None)
        elif name == "undef":
            self.macros.pop(rest[0].text, None)
        elif name == "include":
            self._include(text, folder)
        elif name == "error":
            raise InputError(f"#error {shorten(text)}")
        elif name == "pragma" and text == "once":
            self._once.add(origin.file)
        elif name == "pragma" and _CHANGES_ARITHMETIC.search(text) and not _STAYS_EXACT.fullmatch(text):
            raise unsupported(f"#pragma {shorten(text)}", "it may change what is computed, so remove it")
        elif name not in ("pragma", "warning", "line"):
            raise unsupported(f"the directive #{shorten(name)}")

    def _include(self, text: str, folder: PurePosixPath) -> None:
        self._includes.spend()
        if not re.fullmatch(r'<.+>|".+"', text):
            raise InputError('write #include <math.h> for a standard header, or #include "name.h" for your own')
        if (name := text[1:-1]) in HEADERS and text[0] == "<":
            return self.read(SourceFile("", HEADERS[name].encode()))
        if text[0] == "<":
            raise unsupported(f"the header {shorten(text)}", "put a header of your own beside the file, in quotes")
        try:
            header = self.read_named(str(folder / name))
        except InputError:
            if name not in HEADERS:
                raise
            header = SourceFile("", HEADERS[name].encode())
        if header.name not in self._once:
            self.read(header, (folder / name).parent)

    def _expanded(self, tokens: Sequence[Token]) -> list[Token]:
        """By Prosser's algorithm. What a macro writes has the line of its use."""
        stack, done = list(reversed(tokens)), []
        while stack:
            token = stack.pop()
            macro = None if token.text in token.hidden else self.macros.get(token.text)
            if macro is None or (macro.parameters is not None and not (stack and stack[-1].text == "(")):
                done.append(token)
                continue
            try:
                arguments: dict[str, list[Token]] = {}
                hidden = token.hidden
                if macro.parameters is not None:
                    arguments, closing = self._arguments(token.text, macro.parameters, stack)
                    hidden &= closing.hidden
                hidden |= {token.text}
                self._tokens.spend(2 + len(hidden) // 8)
                written = self._substituted(macro, arguments, token.origin)
                stack += [Token(it.text, token.origin, True, it.hidden | hidden) for it in reversed(written) if it.text]
            except InputError as error:
                raise error if error.file else token.origin.error(error.message) from None
        return done

    def _arguments(self, name: str, names: Sequence[str], stack: list[Token]) -> tuple[dict[str, list[Token]], Token]:
        """Take them from the stack. Also gives the closing bracket."""
        stack.pop()
        found: list[list[Token]] = [[]]
        depth = 0
        while stack and (depth or stack[-1].text != ")"):
            self._tokens.spend()
            token = stack.pop()
            depth += (token.text == "(") - (token.text == ")")
            if token.text == "," and not depth and "__VA_ARGS__" not in names[: len(found)]:
                found.append([])
            else:
                found[-1].append(token)
        if not stack:
            raise InputError(f"the call of the macro {shorten(name)} has no closing bracket before the next directive")
        if len(found) != len(names) and (names or found != [[]]):
            raise InputError(f"the macro {shorten(name)} takes {len(names)} arguments, and gets {len(found)}")
        return dict(zip(names, found, strict=False)), stack.pop()

    def _substituted(self, macro: Macro, arguments: dict[str, list[Token]], origin: Origin) -> list[Token]:
        """An empty token stands for an empty argument of `##`."""
        written: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        words = ["", *macro.body, ""]
        for before, word, after in zip(words, words[1:], words[2:], strict=False):
            if word == "##" or (word == "#" and after in arguments):
                continue
            if word not in arguments:
                part = [Token(word, origin)]
            elif before == "#":
                part = [Token('""', origin)]  # no string has a value here
            elif "##" in (before, after):
                part = arguments[word] or [Token("", origin)]
            else:
                part = expanded[word] = expanded.get(word) or self._expanded(arguments[word])
            if before == "##" and written:
                pasted = written.pop().text + part[0].text
                if pasted and ((match := _TOKEN.match(pasted)) is None or match[0] != pasted or match.lastgroup):
                    raise InputError(f"## makes {shorten(pasted)}, which is not one token")
                self._tokens.spend(len(pasted) // 8)
                part = [Token(pasted, origin), *part[1:]]
            self._tokens.spend(len(part))
            written += part
        return written


def _macro(tokens: Sequence[Token]) -> Macro:
    words = [each.text for each in tokens]
    if not tokens or words[0] != "(" or tokens[0].spaced:
        return Macro(None, tuple(words))
    end = words.index(")") if ")" in words else 0
    if not end or not re.fullmatch(r"((\w+ , )*(\w+|\.\.\.))?", " ".join(words[1:end])):
        raise InputError("a macro's parameters are names between commas, in brackets")
    return Macro(tuple("__VA_ARGS__" if word == "..." else word for word in words[1:end:2]), tuple(words[end + 1 :]))
