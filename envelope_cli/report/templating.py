"""Jinja templates, and the escaping that keeps a user's text from becoming markup.

A bundle carries the templates that made its documents, and `verify` renders them again and compares the bytes. So the
environment and filters here are part of the bundle format: add to them, but never change what they give.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined, Undefined, pass_context
from jinja2.runtime import Context, Macro
from markupsafe import Markup

from envelope_cli.errors import VerificationError
from envelope_cli.report.wording import TEMPLATES, macros
from envelope_cli.text import one_line

FORMATS = ("md", "html")

_MARKDOWN = re.compile(
    r"[\\`*|~$]|<(?!=? )|&(?=#?\w+;)|\](?=[(\[:])|\[(?=[!^])|(?<![^\W_])_|_(?![^\W_])"  # anywhere
    r"|^[#>]|^[-+=](?=[-+=]*(?: |$))|#$"  # at an end
)
_MATHML = re.compile(
    r"</?m(?:ath|row|i|n|o|text|space|frac|sqrt|sub|sup)"
    r'(?: (?:display="block"|class="break"|form="[a-z]+"|width="0\.\d+em"))*>'
)


def _markdown(text: str) -> str:
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", one_line(text)))


@pass_context
def _finalize(context: Context, value: Any) -> Any:
    """Markup has been escaped already. Anything else is text, and for HTML and XML is escaped after this."""
    if isinstance(value, Markup | Undefined):
        return value
    if context.get("format") == "md":
        return Markup(_markdown(str(value)))
    return "\n".join(one_line(line, squeeze=False) for line in str(value).split("\n"))


def _fenced(lines: list[str]) -> Markup:
    text = "\n".join(one_line(line, squeeze=False) for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup(f"{fence}\n{text}\n{fence}")


def _mathml(element: str) -> Markup:
    if re.search("[<>]", _MATHML.sub("", element)):
        raise VerificationError("the typeset formula holds markup other than plain MathML")
    return Markup(element)


def _plain_words(templates: Mapping[str, bytes], name: str) -> dict[str, Callable[..., str]]:
    """The macros of a template of words, which a result has had compiled already. They give text, never markup."""

    def as_text(macro: Macro) -> Callable[..., str]:
        return lambda *arguments: str(macro(*arguments))

    return {key: as_text(each) for key, each in vars(macros(name, templates)).items() if isinstance(each, Macro)}


@cache
def _environment(sources: tuple[tuple[str, bytes], ...]) -> Environment:
    # The templates' own indentation is for their readers, and would mean something in Markdown.
    texts = {name: re.sub(r"(?m)^ +", "", content.decode()) for name, content in sources}
    environment = Environment(
        loader=DictLoader(texts),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        optimized=False,  # a template is rendered about once, so this only costs time
    )
    environment.filters |= {
        "fenced": _fenced,
        "mathml": _mathml,
        "base64": lambda data: Markup(b64encode(data).decode()),
    }
    environment.globals["plain_words"] = partial(_plain_words, dict(sources))
    return environment


def _render(sources: Mapping[str, bytes], name: str, context: Mapping[str, Any]) -> bytes:
    text = _environment(tuple(sorted(sources.items()))).get_template(name).render(context)
    return (re.sub(r"\n{3,}", "\n\n", text).strip() + "\n").encode()


def render(name: str, **context: Any) -> bytes:
    """One of the templates that are not documents."""
    return _render({name: (TEMPLATES / name).read_bytes()}, name, context)


def fragment(name: str, **context: Any) -> str:
    """A template that is no document, but builds HTML from their parts."""
    return _render({**installed(), name: (TEMPLATES / name).read_bytes()}, name, {**context, "format": "html"}).decode()


def installed() -> dict[str, bytes]:
    """This release's document templates."""
    found = [entry for entry in (TEMPLATES / "documents").iterdir() if entry.name.endswith((".j2", ".css"))]
    return {entry.name: entry.read_text("utf-8").encode() for entry in found}


def documents(name: str, templates: Mapping[str, bytes], **context: Any) -> dict[str, bytes]:
    """A document in each format. Pass only templates that envcert has released."""
    return {f"{name}.{each}": _render(templates, f"{name}.j2", {**context, "format": each}) for each in FORMATS}
