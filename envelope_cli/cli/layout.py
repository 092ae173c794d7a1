"""Tables whose first column is a verdict: coloured in a terminal, and plain lines when piped."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from envelope_cli.cli.messages import printable

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

STYLES = {
    **dict.fromkeys(("pass", "proved", "met"), "green"),
    **dict.fromkeys(("fail", "refuted", "missed", "error"), "bold red"),
    "undecided": "bold yellow",
}
MAX_PADDING = 40
# With less room than this for its last column, a table is shown a row at a time.
MIN_TEXT_WIDTH = 30


def tabulate(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str]) -> str:
    """The text for standard output. The second column names the row, and the last is the one to wrap."""
    title, notes = printable(title), [printable(note) for note in notes]
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    if not sys.stdout.isatty():
        widths = [min(width, MAX_PADDING) for width in widths]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *cells)]
        return "\n".join([title, *lines, *notes, ""])

    from rich.console import Console, Group
    from rich.padding import Padding
    from rich.text import Text

    console = Console(highlight=False)
    widths[1] = min(widths[1], console.width // 4)
    fits = console.width - sum(width + 3 for width in widths[:-1]) >= min(widths[-1], MIN_TEXT_WIDTH)
    body = [_table(headings, cells, widths[1])] if fits else _stacked(headings, cells)
    with console.capture() as captured:
        console.print(Padding(Group(Text(title, "bold"), "", *body, "", *map(_note, notes)), 1, expand=False))
    return captured.get()


def _verdict(word: str) -> Text:
    from rich.text import Text

    return Text(word, STYLES.get(word, "dim"))


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], name_width: int) -> RenderableType:
    from rich.box import SIMPLE_HEAD
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(heading), no_wrap=True) for heading in headings]
    columns[1] = Column(Text(headings[1]), overflow="fold", width=name_width, style="bold")
    columns[-1] = Column(Text(headings[-1]), overflow="fold", ratio=1)
    table = Table(*columns, box=SIMPLE_HEAD, header_style="dim", border_style="dim", pad_edge=False, show_edge=False)
    for verdict, *others in rows:
        table.add_row(_verdict(verdict), *map(Text, others))
    return table


def _stacked(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[RenderableType]:
    from rich.padding import Padding
    from rich.text import Text

    lines: list[RenderableType] = []
    for verdict, name, *others, text in rows:
        figures = [f"{heading} {cell}" for heading, cell in zip(headings[2:-1], others, strict=True) if cell]
        lines.append(Text.assemble(_verdict(verdict), " ", (name, "bold")))
        lines += [Padding(Text(line), (0, 0, 0, 2), expand=False) for line in (", ".join(figures), text) if line]
    return lines


def _note(note: str) -> Text:
    """A note that begins with a verdict in capitals gets a badge."""
    from rich.text import Text

    word, _, rest = note.partition(": ")
    if word in ("PASS", "FAIL", "UNDECIDED", "ERROR"):
        return Text.assemble("\n", (f" {word} ", f"bold reverse {STYLES[word.lower()]}"), f" {rest}")
    return Text(note, "yellow" if word == "Warning" else "")
