"""The units in a file's headings."""

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import ONE, ZERO, Node
from envelope_cli.formula.delimited.header import Heading, is_numeric, quoted
from envelope_cli.formula.delimited.table import Table
from envelope_cli.guards import refuse

_AS_IN_SPEC = "a column without a unit in its heading is in the spec's unit"


def rescales(text: str, unit: str) -> bool:
    """Whether the text is a unit of the same kind as `unit`, but of another size or zero."""
    if text == unit or not text or not unit:
        return False
    from envelope_cli.formula.units.unit import conversion

    try:
        return conversion(text, unit) != (ONE, ZERO)
    except InputError:
        return False


def column_conversion(table: Table, heading: Heading, name: str, unit: str) -> tuple[Node, Node]:
    """The scale and offset from the unit in a column's heading to the spec's."""
    for line, cells in table.remarks.items():
        remark = Heading.read(cell := cells.get(name, "")).unit or cell.rpartition(":")[2].strip()
        if not heading.unit and not is_numeric(remark) and rescales(remark, unit):
            message = (
                f"this line may give {name} in {remark}, but the spec has {unit}; if it does, write"
                f" {quoted(f'{heading.text} [{remark}]')} in the header, and otherwise remove the line"
            )
            refuse(InputError(message, table.file, line), reading=_AS_IN_SPEC)
    if (heading.unit == "-" or heading.text.endswith("(1)")) and rescales("1", unit):
        message = (
            f"the column {quoted(heading.text)} may hold pure numbers, or numbers in {unit} like the spec;"
            " write [1] in its heading for the first, or the unit for the second"
        )
        refuse(InputError(message, table.file, table.header.line), reading=_AS_IN_SPEC)
    if heading.unit in ("", "-", unit) or not unit:
        return ONE, ZERO
    from envelope_cli.formula.units.unit import conversion

    try:
        return conversion(heading.unit, unit)
    except InputError as error:
        message = f"cannot convert the column {quoted(heading.text)} to {unit}: {error.message}"
        raise InputError(message, table.file, table.header.line) from None
