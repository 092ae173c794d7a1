"""Tables whose first column is a verdict: coloured in a terminal, and plain lines when piped."""

import sys
from collections.abc import Sequence

from envelope_cli.cli.messages import printable
from envelope_cli.cli.terminal import STYLES


def tabulate(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *cells)]
        return "\n".join([printable(title), *lines, *map(printable, notes), ""])

    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold", min_width=len(heading)) for heading in headings)
    table = Table(*columns, box=SIMPLE_HEAD, header_style="dim", border_style="dim", pad_edge=False)
    for verdict, *others in cells:
        table.add_row(Text(verdict, STYLES.get(verdict, "dim")), *map(Text, others))
    console = Console(highlight=False)
    with console.capture() as captured:
        console.print(Text(f"\n {printable(title)}", "bold"), table)
        for note in notes:
            console.print(Text(f" {printable(note)}", "yellow" if note.startswith("Warning") else ""))
    return captured.get()
