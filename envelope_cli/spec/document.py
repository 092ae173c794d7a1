"""YAML to a tree of texts with line numbers. Nothing is converted, so a number stays the decimal that was typed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import field

import yaml

from envelope_cli.errors import InputError
from envelope_cli.formula.source import SourceFile
from envelope_cli.formula.text.parser import parse_expression
from envelope_cli.formula.text.syntax import Passage, Syntax
from envelope_cli.formula.text.tokens import LOGIC
from envelope_cli.formula.wording import FINITE, listing, shorten, suggestion
from envelope_cli.records import record
from envelope_cli.spec.schema import FORMAT

MAX_SPEC_BYTES = 1 << 20
MAX_SPEC_DEPTH = 20
MAX_SPEC_ENTRIES = 200_000

FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_NO_END = re.compile(r"[-+−]?\s*(\.?(inf|nan)|(np|numpy|math)\.(inf|nan)|infinity|∞|oo|~|null|none|\.\.\.?|)", re.I)
_OPEN_RANGE = r"\[\s*,|\[[^][()]*,[^][()]*[)[]\s*(?:$|[\n,}])|:\s+[](][^][()]*,[^][()]*\]"  # [, 1], [0, 1) or (0, 1]
_CLOSED = "a range is [lowest, highest], with two finite ends that belong to it; leave an end out with where"
_QUOTE = 'put a text that has , [ ] { } or ": " in it, or that starts with a sign such as % or *, in quotes'


@record(eq=False)
class Entry:
    """A text, list or mapping. `label` is what messages call it: its key, or that of its list."""

    value: str | list[Entry] | dict[str, Entry] = field(repr=False)
    file: str
    line: int
    label: str = "the spec"
    may_be_split: bool = False  # whether YAML ends it at the first comma

    def error(self, message: str) -> InputError:
        return InputError(message, self.file, self.line)

    def _expected(self, what: str) -> InputError:
        found = {list: "a list", dict: "a mapping"}.get(type(self.value)) or f"'{shorten(str(self.value))}'"
        found = "empty" if self.value == "" else found
        remedy = f"; {_QUOTE}" if what == "a text" and self.value != "" else ""
        return self.error(f"{shorten(self.label)} must be {what}, but is {found}{remedy}")

    @property
    def text(self) -> str:
        if not isinstance(self.value, str) or not self.value.strip():
            raise self._expected("a text")
        return self.value.strip()

    @property
    def items(self) -> list[Entry]:
        """The list's items; a lone item needs no brackets."""
        return self.value if isinstance(self.value, list) else [self]

    @property
    def pair(self) -> tuple[Entry, Entry]:
        if not isinstance(self.value, list):
            raise self._expected("a range of two numbers, finite and both included, such as [0, 1.5]")
        if any(
            isinstance(end.value, str) and _NO_END.fullmatch(end.value.partition("[")[0].strip()) for end in self.value
        ):
            raise self.error(f"the range of {shorten(self.label)} has an infinite or open end; {FINITE}")
        if len(self.value) < 2:
            raise self.error(
                f"the range of {shorten(self.label)} needs two numbers, but has {len(self.value)}; "
                f"write one value twice, and for an open end, {FINITE}"
            )
        if len(self.value) > 2:
            raise self.error(
                f"the range of {shorten(self.label)} needs two numbers, but has {len(self.value)}; "
                "write decimals with a point and thousands with no mark, and put an expression with a comma in quotes"
            )
        return self.value[0], self.value[1]

    @property
    def mapping(self) -> dict[str, Entry]:
        if not isinstance(self.value, dict):
            raise self._expected("a mapping, with a space after each colon as in {key: value}")
        return self.value

    def fields(self, known: Collection[str], required: Collection[str] = ()) -> dict[str, Entry]:
        for key, entry in self.mapping.items():
            if key not in known:
                advice = suggestion(key, known) or f"the keys here are {listing(known)}"
                raise entry.error(f"unknown key {shorten(key)} in {shorten(self.label)}; {advice}")
        if missing := [key for key in required if key not in self.mapping]:
            raise self.error(f"{shorten(self.label)} lacks the key {missing[0]}; add it")
        return self.mapping

    def long_form(self, key: str, known: Collection[str], *, required: bool = True) -> dict[str, Entry]:
        """The fields of a mapping that may be shortened to the value of its `key`."""
        return self.fields(known, [key] if required else []) if isinstance(self.value, dict) else {key: self}

    def choice(self, options: Collection[str]) -> str:
        if self.text.lower() not in options:
            raise self._expected(listing(options, "or"))
        return self.text.lower()

    @property
    def flag(self) -> bool:
        return FLAGS[self.choice(FLAGS)]

    @property
    def expression(self) -> Syntax:
        text = self.text.replace("\n", " ")
        try:
            return parse_expression(Passage(text, self.file, self.line))
        except InputError as error:
            if self.may_be_split and text.count("(") != text.count(")"):
                raise self.error(f"YAML splits this expression at a comma, leaving {shorten(text)}; quote it") from None
            raise self.error(f"in {shorten(self.label)}, {error.message}") from None


def read_document(source: SourceFile, kind: str = "spec", content: str = "the inputs") -> Entry:
    """Messages call the file a `kind`, and tell the author of an empty one to give its `content`."""
    source.limit_size(MAX_SPEC_BYTES)
    passage = Passage(source.text, source.name)
    if pasted := re.search(r"^[ -]*(\w+:)?\xa0", source.text, re.MULTILINE):
        raise passage.error(
            "YAML does not take a no-break space as a space; retype the spaces on this line", pasted.end()
        )
    try:
        return _Composer(source, kind).document(content)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line if mark else 0
        opened = error.context_mark
        since = f" (in what line {opened.line + 1} starts)" if opened and opened.line < line else ""
        remedy = "use spaces, not tabs" if "'\\t'" in str(error.problem) else f"check the indentation, and {_QUOTE}"
        if re.search(_OPEN_RANGE, "\n".join(source.text.split("\n")[opened.line if opened else line : line + 1])):
            remedy = _CLOSED
        message = f"this is not valid YAML: {shorten(str(error.problem))}{since}; {remedy}"
        raise InputError(message, source.name, min(line, source.text.rstrip().count("\n")) + 1) from None
    except yaml.reader.ReaderError as error:
        raise passage.error("there is a control character here; type this line afresh", error.position) from None
    except (ValueError, OverflowError):
        raise InputError(
            "a \\ in double quotes, or a % line, is out of range; use single quotes", source.name, 1
        ) from None


def require_format(document: Entry, kind: str, remedy: str) -> None:
    """Refuse a document that does not state the format version which this release reads."""
    if not isinstance(document.value, dict) or "envcert" not in document.value:
        raise document.error(f"this is not a {kind}, which has the line envcert: {FORMAT}; {remedy}")
    version = document.mapping["envcert"]
    if version.text != str(FORMAT):
        raise version.error(f"this envcert reads format version {FORMAT}, not {shorten(version.text)}; upgrade it")


class _Composer:
    """Builds the tree from YAML's events, so that depth and aliases are limited before they cost anything."""

    def __init__(self, source: SourceFile, kind: str) -> None:
        self.file, self.kind = source.name, kind
        self.events: Iterator[yaml.Event] = yaml.parse(source.text, Loader=yaml.BaseLoader)
        self.anchors: dict[str | None, tuple[Entry, int, int]] = {}
        self.entries = self.characters = 0

    def error(self, event: yaml.Event, message: str) -> InputError:
        return InputError(message, self.file, _line(event))

    def document(self, content: str) -> Entry:
        roots = (event for event in self.events if isinstance(event, yaml.NodeEvent) and getattr(event, "value", True))
        first = next(roots, None)
        if not first:
            raise InputError(f"the {self.kind} is empty; it starts with envcert: 1 and {content}", self.file, 1)
        root = self.entry(first, f"the {self.kind}", _line(first), 0, in_flow=False)
        if second := next(roots, None):
            raise self.error(second, f"a {self.kind} is one YAML document; remove the --- above this line")
        return root

    def inner_events(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def entry(self, event: yaml.Event, label: str, line: int, depth: int, *, in_flow: bool) -> Entry:
        assert isinstance(event, yaml.NodeEvent)
        before = self.entries, self.characters
        value: str | list[Entry] | dict[str, Entry]
        if depth > MAX_SPEC_DEPTH:
            raise self.error(event, f"the {self.kind} is nested deeper than the limit of {MAX_SPEC_DEPTH}")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise self.error(event, f"YAML takes a leading ! as a tag, which a {self.kind} has none of; {LOGIC['not']}")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(
                    event, f"no anchor &{shorten(str(event.anchor))} is complete before this alias; {_QUOTE}"
                )
            shared, entries, characters = self.anchors[event.anchor]
            self.count(event, entries, characters)
            return Entry(shared.value, self.file, line, label)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            if re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", value):
                raise self.error(event, "a \\ in double quotes makes a control character here; use single quotes, or /")
        elif isinstance(event, yaml.SequenceStartEvent):
            name = {"clauses": "a clause", "checks": "a check"}.get(label, label)
            flow = bool(event.flow_style)
            value = [self.entry(item, name, _line(item), depth + 1, in_flow=flow) for item in self.inner_events()]
        else:
            value = self.mapping(depth + 1, in_flow=bool(getattr(event, "flow_style", False)))
        self.count(event, 1, len(value) if isinstance(value, str) else 0)
        entry = Entry(value, self.file, line, label, may_be_split=in_flow and not getattr(event, "style", None))
        if event.anchor:
            self.anchors[event.anchor] = entry, self.entries - before[0], self.characters - before[1]
        return entry

    def mapping(self, depth: int, *, in_flow: bool) -> dict[str, Entry]:
        fields: dict[str, Entry] = {}
        for event in self.inner_events():
            key = self.entry(event, "a key", _line(event), depth, in_flow=in_flow).text
            if key in fields:
                first = fields[key].line
                raise self.error(
                    event,
                    f"the key {shorten(key)} is repeated (first on line {first}); "
                    "join the two values under one key, or start a new item with -",
                )
            fields[key] = self.entry(next(self.events), key, _line(event), depth, in_flow=in_flow)
            if fields[key].may_be_split and fields[key].value == "":
                if any(re.fullmatch(r"\([-+.\d]+", str(each.value)) for each in fields.values()):
                    raise self.error(event, f"this range is open; {_CLOSED}")
                raise self.error(
                    event,
                    f"YAML reads '{shorten(key)}' as a key with no value; inside {{ }}, "
                    "put a text that has a comma in quotes, and a space after each colon",
                )
        return fields

    def count(self, event: yaml.Event, entries: int, characters: int) -> None:
        self.entries += entries
        self.characters += characters
        if self.entries > MAX_SPEC_ENTRIES or self.characters > MAX_SPEC_BYTES:
            limits = f"{MAX_SPEC_ENTRIES:,} entries and {MAX_SPEC_BYTES >> 20} MiB"
            raise self.error(event, f"with its aliases written out, the {self.kind} is past the limit of {limits}")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
