import pytest

from envelope_cli.errors import InputError
from envelope_cli.expr.graph import linear, var
from tests.support.onnx_graphs import Builder, read


def weighted(feeds, names):
    """The model 1 * the first feed + 2 * the second + ..."""
    add = Builder()
    add("MatMul", add("Concat", *feeds.split(), axis=1), [[1.0], [2.0], [3.0]][: len(feeds.split())])
    return read(add.content([(feed, 1) for feed in feeds.split()]), names.split())


@pytest.mark.parametrize(
    ("feeds", "names", "reading"),
    [
        ("b a", "a b", "b a"),
        ("input_0 input_1", "i alpha", "i alpha"),
        ("x0 x1", "y x", "y x"),
        ("input_a input_b", "a b", "a b"),
        ("input_1 input_2", "x0 x1", "x0 x1"),
        ("alpha Mach", "alpha mach", "alpha mach"),
        ("alpha speed", "alpha v", "alpha v"),
    ],
)
def test_inputs_go_by_name_or_else_in_an_order_that_no_name_contradicts(feeds, names, reading):
    assert weighted(feeds, names).term.value is linear(enumerate(map(var, reading.split()), 1))


@pytest.mark.parametrize(
    ("feeds", "names"),
    [
        ("alpha Mach", "mach alpha"),
        ("Alpha Mach", "mach alpha"),
        ("alpha Mach", "M aoa"),
        ("serving_default_alpha:0 serving_default_mach:0", "mach alpha"),
        ("alpha_deg h_m", "h alpha"),
        ("alpha speed altitude", "alpha h v"),
        ("x1 x2", "x0 x1"),
        ("T t", "t u"),
        ("input_a input_b", "b a"),
        ("serving_default_h:0 serving_default_v:0", "v h"),
        ("T_in T_out", "outlet inlet"),
        ("alpha beta", "β α"),
        ("input_10 input_2", "a b"),
    ],
)
def test_names_and_an_order_that_may_disagree_are_refused(feeds, names):
    with pytest.raises(InputError, match=r"m.onnx:1: .* exactly the same names"):
        weighted(feeds, names)


def test_every_axis_but_the_rows_holds_inputs():
    add = Builder()
    add("ReduceSum", "X", [1, 2])
    content = add.content([("X", 2, 2)])
    assert read(content, "abcd").term.value is linear((1, var(name)) for name in "abcd")
    with pytest.raises(InputError, match="takes 4 inputs"):
        read(content, "ab")
