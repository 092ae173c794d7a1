import pytest

PRIVATE = (
    "Computed, not measured, for PRIVATE Ltd\n"
    "\n"
    'PRIVATE;"Speed\n[kt]";f;PRIVATE note\n'
    'PRIVATE;1,50;-2D-1;"PRIVATE\nPRIVATE"\n'
    "# PRIVATE;9;9\n"
    "PRIVATE;2; 0,1000000000000000000001 ;\n"
    "PRIVATE;99;3;\n"
    "# PRIVATE\n"
)
ENTRIES = {"inputs": "{x: {range: [0, 10], unit: km/h}}", "data": "{file: d0.csv, columns: {x: speed}}"}


def test_only_the_used_columns_remain_on_their_lines(subject):
    [reduced] = subject("x", PRIVATE, **ENTRIES).reduced_data
    assert reduced.name == "d0.csv"
    assert reduced.text.split("\n") == [
        *("# Computed, not measured", "", '"Speed [kt]","f"', ""),
        *("1.50,-2e-1", "", "", "2,0.1000000000000000000001", "99,3", ""),
    ]


@pytest.mark.parametrize("content", [PRIVATE, "# speed f\n1 2\n", 'f\t"speed"\n"1"\t 2\n'])
def test_the_reduced_file_gives_the_same_accuracy_and_reduces_to_itself(subject, accuracy, content):
    [reduced] = subject("x", content, **ENTRIES).reduced_data
    assert accuracy("x", reduced.content, **ENTRIES) == accuracy("x", content, **ENTRIES)
    assert subject("x", reduced.content, **ENTRIES).reduced_data == (reduced,)
