from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from envelope_cli.errors import InputError
from envelope_cli.formula.delimited import table

CLEAN = "x,f\n1.5,3.25\n2,-4\n"
SAME = {
    "mark and CRLF": "\ufeffx,f\r\n1.5,3.25\r\n2,-4\r\n",
    "UTF-16": "x\tf\r\n1.5\t3.25\r\n2\t-4".encode("utf-16"),
    "decimal commas": "x;f\n1,5;3,25\n2;-4\n;\n",
    "decimal commas beside dates": "day\tx\tf\n1.2.2024\t1,5\t3,25\n2.2.2024\t2\t-4\n",
    "titles": 'sep=,\n"Run 7, repeated"\nPilot,A\n\nx,f\n\n1.5,3.25\n,\n2,-4\n',
    "letter case and order": "F , X\n 3.25 , 1.5\n-4,2\n",
    "quotes": '"","x","f"\n"1","1.5","3.25"\n"2", "2","-4"\n',
    "notes over lines": 'x,"a\nnote",f\n1.5,"calm,\n9,9,9\n""dry""",3.25\n2,5" pipe,-4\n',
    "trailing separators": "x,f\n1.5,3.25,\n2,-4,,\n",
    "a column of kinds": "x,f,kind\n1.5,3.25,mean\n2,-4,mean\n",
    "empty lines only in a block": "x;f" + "\n" * 9000 + "1,5;3,25" + "\n" * 9000 + "2;-4",
    "short rows": "x,f,note\n1.5,3.25\n2,-4,gusty\n",
    "numpy.savetxt": "# x f\n1.500e+00 3.250e+00\n# pause\n  2.0   -4.0\n",
    "a row commented out": "run,x,f\nA,1.5,3.25\n# C,10,99\n  # D,9,9\n#calm, dry, cold\nB,2,-4\n",
    "a row commented out, between blanks": "run x f\nA 1.5 3.25\n# 10 99\nB 2 -4\n",
    "numbers commented out": "x,f\n1.5,3.25\n#10,99\n% 9,9\n// 8,8\n2,-4\n",
    "an indented row commented out": "run,x,f\nA,1.5,3.25\n\t# C,10,99\n! calm\nB,2,-4\n",
    "a label after an empty cell": "note\trun\tx\tf\n\t#1\t1.5\t3.25\ncalm\tB\t2\t-4\n",
    "a column named like a word of a title": 'x "vs" f at\n1.5 0 3.25 0\n2 0 -4 0\n',
    "labels like comments": "run,x,f\n#1,1.5,3.25\n#2,2,-4\n",
    "a quoted label like a comment": 'run,x,f\n"#1",1.5,3.25\n#N/A,2,-4\n',
    "a title with the names": "f against x\nRun 7\nx f fit\n1.5 3.25 0\n2 -4 0\n",
    "a comment with the names": "# f against x\nx f fit\n1.5 3.25 0\n2 -4 0\n",
    "a title with the names and another separator": "f, x\nx\tf\n1.5\t3.25\n2\t-4\n",
    "a longer comment with the names": "# plot of f against x\n# x f\n# ---- ----\n1.5 3.25\n2 -4\n",
    "a comment with the names under the header": "x f\n# f is plotted against x\n1.5 3.25\n2 -4\n",
    "two files joined": "# x f\n1.5 3.25\n# x f\n2 -4\n",
    "three decimals": "x\tf\n1.500\t3.250\n2.000\t-4.000\n",
    "three decimals after commas": "x;f\n1,500;3,250\n2;-4\n",
    "a rule": " Polar\n\n  x    f\n ---- -----\n 1.5  3.25\n 2 -4\n",
    "Markdown": "| x | f |\n|:--|--:|\n| 1.5 | 3.25 |\n| 2 | -4 |\n",
    "other spellings": "x|f\n+.15D1|325E-2\n2.|−4\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_like_the_clean_one(subject, content):
    read = subject("x", content)
    assert {name: list(it) for name, it in read.datasets[0].approximate.items()} == {"x": [1.5, 2], "f": [3.25, -4]}
    assert [read.samples.exact(row)["x"].rational for row in (0, 1)] == [Fraction(3, 2), 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ":1: found no header"),
        ("Title\nx;height\n1;2\n", r":2: no column is named 'f'; the columns are 'x', 'height'"),
        ("x,f,f\n1,2,3\n", ":1: 2 columns are named 'f'"),
        ("x,f\n\n", ":1: there are no rows"),
        ("x,f\n1,2\n\n2,\n", ":4: the cell in column 'f' is empty"),
        ("x,f\n1,2\n2,nan\n", ":3: 'nan' in column 'f' is not a number"),
        ("x,f\n1,2\n#N/A,2\n", ":3: '#N/A'"),
        ("x,f\n1,1_0\n", ":2: '1_0'"),
        ("x,f\n1,5,2,5\n", ":2: this row has 4 cells"),
        ("x note f g\n1 2 3\n", ":2: this row has 3 cells"),
        ('x,f\n1,"1,500"\n', ":2: .*decimals or thousands"),
        ("x\tf\n1\t950\n2\t1,050\n", ":3: .*decimals or thousands"),
        ("x\tf\n1\t1,200\n2\t2,400\n", ":2: '1,200' in column 'f' may be 1.2 or 1200"),
        ("x f\n" + "1 5\n" * 5000 + "2 -12,345\n", ":5002: '-12,345' .* may be -12.345 or -12345"),
        ("x;f\n1;1.200\n2;2.400\n", ":2: '1.200' in column 'f' may be 1.2 or 1200"),
        ("x\tf\n1\t950\n2\t1.050\n", ":3: '1.050' .*decimals or thousands"),
        ("x,f,note\n1,950,\n2,1,200,\n", ":3: this row has 4 cells.*no mark for thousands"),
        ("run,x,f\nA,1,2\n#C,10,99\n", ":3: '#C,10,99' may be a comment, or a row"),
        ("run,x,f\nA,1,2\n% C,10,99\n", ":3: .* may be a comment, or a row"),
        ("x,f\n1,2\n####,2\n", ":3: '####'"),
        *(
            (f"{title}\n1 2 3\n", ":1: this line may be a title or the header")
            for title in ("# x vs f", "f against x", "% x - f", "# f x curve", "# polar: x f", "# x and f")
        ),
        ("run,x,f\nA,1,2\n!B,3,4\n", ":3: .*may be a comment, or a row"),
        ("# x vs f\n# x f fit\n1 2 3\n", ":2: either line 1 or line 2 may be the header"),
        ("# x f fit\n# x vs f\n1 2 3\n", ":2: either line 1 or line 2"),
        ("x vs f\n# x f fit\n1 2 3\n", ":2: either line 1 or line 2"),
        ("# x vs f\n# angle lift fit\n1 2 3\n", ":2: either line 1 or line 2"),
        ("x beside f\nangle lift fit\n1 2 3\n", ":2: this row has no number, and line 1 is read as the header"),
        ("# x f\n1 2\n# f x\n2 1\n", ":3: this line names the columns in another order"),
        ("x [m],f\n1,2\nx [ft],f\n2,1\n", ":3: .*other units than the header on line 1"),
        ("x,f\nspeed,sink\n1,2\n", ":2: .*units in its headings"),
        ("x [m],f\nft,s\n1,2\n", ":2: the unit of .* may be m or ft"),
        ("x,f\nm,s\nft,s\n1,2\n", ":3: this row has no number"),
        ("x,f\n1,2\n--,--\n", ":3: '--'"),
        ("5,6\n7,8\n", ":1: .*no header, number each column"),
        ("run,x,f\nA,1,2\nB,2,3\nMean,1.5,2.5\nStd,0.5,0.5\n", ":4: this row, 'Mean', looks like a summary"),
        ("x;f\n1;1.500\n2;2,5\n", ":2: .*line 3 has a decimal comma"),
        ('x,f,note\n1,2,"open\n2,3,\n', ":2: a quotation mark is not closed"),
        ('x,f\n1,"1,250.5"\n', ":2: .*has a mark for thousands"),
        ("x;f\n1;1\xa0250,5\n", ":2: .*has a mark for thousands"),
        ("run,x,f\nA,1,2\nB,2,3\nTotal,3,5\n", ":4: this row, 'Total', looks like a summary"),
        ("x,f\n1,1e999999999\n", ":2: .*larger than the limit"),
        ("x,f\n1e-999999999,1\n", ":2: .*exponent beyond"),
        ("x,f\n11,1\n", r":2: every row is outside the domain \(here x = 11, not in \[0, 10\]\)"),
        ("x,f\n1,1\n36,1\n72,1\n", ":3: 2 of 3 rows are outside.*outside: skip"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_named_with_its_line(subject, content, message):
    with pytest.raises(InputError, match="d0.csv" + message):
        subject("x", content)


def test_one_column_does_not_serve_two_names(subject):
    with pytest.raises(InputError, match="both be read from 'T'"):
        subject("t + T", "T,f\n1,2\n", inputs="{t: [0, 1], T: [0, 1]}")


def test_lines_are_counted_across_blocks(subject):
    rows = ["1,2"] * (2 * table.BLOCK_LINES)
    rows[5] = ""
    read = subject("x", "\n".join(["x,f", *rows, "3,4"]))
    assert read.samples.label(len(read.samples) - 1) == f"d0.csv:{len(rows) + 2}"


@pytest.mark.parametrize(
    ("start", "piece", "count", "message"),
    [
        ("x,f", "\n", table.MAX_LINES + 1, "limit of 5,000,000 lines"),
        ("x,f\n1,2", ",", table.MAX_LINE_CHARACTERS, ":2: .*limit of 1,000,000 characters"),
        ("x,f", ",c", 9_999, ":1: .*limit of 10,000 columns"),
        ("", "title\n", 200, "first 200 lines"),
    ],
)
def test_a_file_past_a_limit_is_refused(subject, start, piece, count, message):
    with pytest.raises(InputError, match=message):
        subject("x", start + piece * count + "\nx,f\n1,2" * (not start))


@pytest.mark.parametrize("heading", ["speed [kt]", "Speed (kt)"])
def test_a_unit_in_a_heading_is_converted_exactly(subject, heading):
    data = "[{file: d0.csv, columns: {v: speed}}]"
    read = subject("v", f"{heading},f\n100,1\n", inputs="{v: {range: [0, 185.2], unit: km/h}}", data=data)
    assert read.samples.exact(0)["v"].rational == Fraction("185.2")
    assert read.datasets[0].inside.all()


def test_percentages_are_converted_to_pure_numbers(accuracy):
    pure = {"inputs": "{x: {range: [0, 1], unit: 1}}", "output": "{name: f, unit: 1}"}
    assert accuracy("x/2", "x [%],f [%]\n50,25\n80,41\n", **pure).max_error == 0.01
    with pytest.raises(InputError, match=r"cannot convert the column 'f \[kg\]' to 1"):
        accuracy("x", "x,f [kg]\n1,1\n", **pure)


@pytest.mark.parametrize("heading", ["x [-]", "x (1)"])
def test_a_column_without_a_unit_may_not_be_in_percent(subject, heading):
    inputs = "{x: {range: [0, 100], unit: '%'}}"
    with pytest.raises(InputError, match="may hold pure numbers, or numbers in %"):
        subject("x", f"{heading},f\n0.5,1\n", inputs=inputs)
    assert subject("x", "x [1],f\n0.5,1\n", inputs=inputs).samples.exact(0)["x"].rational == 50


def test_a_unit_of_another_kind_is_refused(subject):
    with pytest.raises(InputError, match=r"d0.csv:1: cannot convert the column 'x \[kg\]' to m"):
        subject("x", "x [kg],f\n1,1\n", inputs="{x: {range: [0, 2], unit: m}}")


def test_a_unit_in_a_comment_is_not_ignored(subject):
    inputs = "{x: {range: [0, 200], unit: km/h}}"
    with pytest.raises(InputError, match=r"d0.csv:2: this line may give x in kt.*'x \[kt\]'"):
        subject("x", "x,f\n# kt,-\n100,1\n", inputs=inputs)
    for agreeing in ("x,f\n# km/h,-\n100,1\n", "x,f\n# calm, dry\n100,1\n"):
        assert subject("x", agreeing, inputs=inputs).samples.exact(0)["x"].rational == 100


def test_sets_in_different_units_need_a_unit_in_the_spec(subject):
    with pytest.raises(InputError, match=r"d1.csv:1: this file has 'x \[cm\]', but d0.csv has 'x \[m\]'"):
        subject("x", "x [m],f\n1,1\n", "x [cm],f\n1,1\n", data="[d0.csv, d1.csv]")


def test_samples_pool_all_rows_of_all_sets(subject):
    samples = subject("x", "x,f\n1,1\n20,1\n", "f,x\n\n0,0.1\n", data="[d0.csv, d1.csv]").samples
    low, high = samples.bounds("x")
    assert [samples.label(row) for row in range(len(samples))] == ["d0.csv:2", "d0.csv:3", "d1.csv:3"]
    assert all(low[row] < samples.exact(row)["x"].rational < high[row] for row in range(3))


PIECES = [*'xf,;\t|"#.-+e \n\r0159[]()', "\x0b", "\x1c", "\x85", "\xa0", "\u2028", "−", "٣", "nan", "1e400", "\n1,2\n"]


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([it for it in (CLEAN, *SAME.values()) if isinstance(it, str)]),
    st.lists(st.tuples(st.integers(0, 70), st.integers(0, 2), st.sampled_from(PIECES)), max_size=5),
)
def test_a_damaged_file_gives_a_result_or_a_located_refusal(subject, accuracy, content, edits):
    for at, removed, piece in edits:
        at %= len(content) + 1
        content = content[:at] + piece + content[at + removed :]
    try:
        found = accuracy("1/x", content)
    except InputError as error:
        assert error.file == "d0.csv" and error.line
    else:
        assert found.verdict in ("met", "missed")
        assert accuracy("1/x", subject("1/x", content).reduced_data[0].content) == found
