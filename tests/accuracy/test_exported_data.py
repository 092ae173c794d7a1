import io
import re
import sys
from zipfile import ZipFile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited.header import likely_header

UNITS = {"inputs": "{x: {range: [0, 10], unit: bar}}", "output": "{name: f, unit: degC}"}
ROWS = [["x (kPa)", "note", "f (°F)"], [110, "secret,\nnote", 122], [200.5, None, 212]]


def workbook(*sheets, number_format="General", merged=()):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        sheet["A2"].number_format = number_format
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(content)
    return content.getvalue()


def with_zeros_for_formulas(content):
    """As XlsxWriter saves them."""
    changed = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as old, ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>0</v>", old.read(name)))
    return changed.getvalue()


def parquet(columns):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), content)
    return content.getvalue()


def numbered(x, f):
    return {"data": f"{{file: d0.csv, columns: {{x: {x}, f: {f}}}}}"}


SAME = {
    "a row of units": ("x,note,f\nkPa,,degF\n110,secret,122\n200.5,,212\n", {}),
    "units in brackets, over a rule": ("x f\n(kPa) (deg F)\n--- ---\n110 122\n200.5 212\n", {}),
    "units under a rule": ("x  f\n=====\nkPa  deg F\n110 122\n200.5 212\n", {}),
    "Windows-1252": ("Süd\r\nx (kPa);f (°F);Prüfer\r\n110;122;secret\r\n200,5;212;ß\r\n".encode("cp1252"), {}),
    "workbook": (workbook([["secret"]], [[], ["Run 7"], *ROWS]), {}),
    "a unit merged over two columns": (
        workbook([["x", "secret", "f"], ["kPa", "degF"], [110, 0, 122], [200.5, 0, 212]], merged=["B2:C2"]),
        {},
    ),
    "% as the first unit": ("secret,x,f\n%,kPa,degF\n1,110,122\n1,200.5,212\n", {}),
    "% as the first unit, before spaces": ("secret x f\n%  kPa degF\n1 110 122\n1 200.5 212\n", {}),
    "a comment as wide as the header": ("x secret f\n% by hand\n1.1 0 50\n2.005 0 100\n", {}),
    "a format with the heading's unit": (workbook(ROWS, number_format='0 "kPa"'), {}),
    "parquet": (parquet({"x": pyarrow.array([1.1, 2.005], "float32"), "secret": [[1], []], "f": [50, 100]}), {}),
    "no header": ("1.1, 50\n2.005, 100\n", numbered(1, 2)),
    "no header, a title": ("# computed, not measured\n50;secret;0;1,1\n100;B;0;2,005\n", numbered(4, 1)),
    "no header, decimal commas": ("1,1 50,0\n2,005 100,0\n", numbered(1, 2)),
    "numbers as names": ('"2","1"\n50,1.1\n100,2.005\n', numbered(1, 2)),
}


@pytest.mark.parametrize(("content", "entries"), SAME.values(), ids=SAME)
def test_exported_data_and_their_bundled_copy_read_alike(subject, content, entries):
    read = subject("x", content, **UNITS, **entries)
    copy = read.reduced_data[0].content
    again = subject("x", copy, **UNITS, **entries)
    for each in (read, again):
        assert [str(each.samples.exact(row)["x"].rational) for row in (0, 1)] == ["11/10", "401/200"]
        assert list(each.datasets[0].approximate["f"]) == pytest.approx([50, 100])
    assert list(again.datasets[0].lines) == list(read.datasets[0].lines)
    assert again.reduced_data[0].content == copy
    assert b"secret" not in copy


REFUSED = {
    "two sheets": (workbook(ROWS, ROWS), {}, ":1: the data may be in the sheet Sheet1 or Sheet2"),
    "a percentage": (workbook([["x", "f"], [0.5, 1]], number_format="0%"), {}, ":2: '50%'"),
    "an error in a cell": (workbook([["x", "f"], [1, 1], ["#N/A", "#N/A"]]), {}, ":3: '#N/A'"),
    "a missing value": (parquet({"x": [1, 2], "f": [1, None]}), {}, ":3: .*is empty"),
    "a missing value beside 1": ("x,f\n1,-\n2,3\n", {}, ":2: '-' in"),
    "formulas without values": (workbook([["x", "f"], [1, 1], [], ["=A2+1", "=B2"]]), {}, ":4: '=formula saved"),
    "a column of such": (workbook([["x", "f"], [1, "=2*A2"]]), {}, ":2: .*never calculated"),
    "formulas saved as 0": (with_zeros_for_formulas(workbook([["x", "f"], [0, "=A2+1"]])), {}, ":2: .*'f' was never"),
    "units above the header": ("kPa,degF\nx,f\n1,2\n", UNITS, ":1: this line may give x in kPa"),
    "a unit in a merged title": (
        workbook([[None, "Wall [degF]"], ["x", "g", "f"], [1, 2, 3]], merged=["B1:C1"]),
        UNITS,
        ":1: this line may give f in degF",
    ),
    "units in a title": ("# x in kPa, f in degC\nx,f\n1,2\n", UNITS, ":1: this line may give x in kPa"),
    "units after a label": ("Units: kPa,degC\nx,f\n1,2\n", UNITS, ":1: this line may give x in kPa"),
    "a unit in a format": (workbook([["x", "f"], [5, 1]], number_format='0 "kPa"'), UNITS, ":2: '5 kPa'"),
    "truth values": (parquet({"x": [1], "f": [True]}), {}, ":2: 'bool'"),
    "a damaged workbook": (workbook(ROWS)[:200], {}, ":1: this is an Excel workbook.*cannot be read"),
    "an old workbook": (b"\xd0\xcf\x11\xe0\0", {}, r":1: this is an \.xls workbook"),
    "a header of numbers": ("0,1,2\n5,6,7\n", numbered(1, 2), ":1: this row may be data, or a header"),
    "a header with units": ("p [kPa],T\n5,6\n", numbered(1, 2), ":1: columns go by number only"),
    "a fault in the first row": ("4,n/a\n5,6\n", numbered(1, 2), ":1: .*a row with a fault"),
}


@pytest.mark.parametrize(("content", "entries", "message"), REFUSED.values(), ids=REFUSED)
def test_doubtful_data_are_refused(subject, content, entries, message):
    with pytest.raises(InputError, match=message):
        subject("x", content, **entries)


def test_a_merged_number_counts_for_each_of_its_rows(subject):
    content = workbook([["x", "f"], [1, 5], [None, 6], [], [2, 7]], merged=["A2:A4"])
    assert list(subject("x", content).datasets[0].approximate["x"]) == [1, 1, 2]


def test_a_missing_library_is_named(subject, monkeypatch):
    content = workbook([["x", "f"], [3, 4]])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(InputError, match=r"envcert\[excel\]"):
        subject("x", content)


def test_a_row_of_units_is_not_taken_for_the_names():
    header = likely_header("d.csv", ["p,T", "kPa,degF", "---,---", "1,2"])
    assert [each.text for each in header.headings] == ["p [kPa]", "T [degF]"]
    assert likely_header("d.csv", ["Pilot,Ann", "t,h", "1,2"]).line == 2
