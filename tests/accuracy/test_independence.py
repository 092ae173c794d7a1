import numpy as np
import pytest

from envelope_cli.accuracy.independence import overlap

ENTRIES = {
    "inputs": "{x: {range: [-99, 99], unit: m}, y: {range: [-99, 99], unit: degC}}",
    "data": "[{file: d0.csv, role: train}, {file: d1.csv, role: test}]",
}


def rows(seed, count=400):
    x, y = np.random.default_rng(seed).uniform(-20, 20, (2, count))
    return np.column_stack([x, y, x + y])


def saved(values, form="%.17g", header="x,y,f"):
    return "\n".join([header, *(",".join(form % cell for cell in row) for row in values)])


@pytest.fixture
def shared(subject):
    def count(train, test):
        datasets = subject("x + y", train, test, **ENTRIES).datasets
        return overlap(datasets[1], datasets).get("d0.csv", 0)

    return count


@pytest.mark.parametrize("form", ["%.17g", "%.9g", "%.6g", "%.3g", "%.2e", "%.4f", "%.1f", "%.0f"])
def test_a_copy_with_fewer_digits_is_shared_and_a_fresh_sample_is_not(shared, form):
    assert shared(saved(rows(1)), saved(rows(1)[::-1], form)) == 400
    assert shared(saved(rows(1), form), saved(rows(1))) == 400
    assert shared(saved(rows(1)), saved(rows(2), form)) == 0


def test_a_rounded_copy_in_other_units_is_shared(shared):
    converted = rows(1) * [1 / 0.3048, 1.8, 1] + [0, 32, 0]
    assert shared(saved(rows(1)), saved(converted, "%.2f", "x [ft],y [degF],f")) == 400


def test_a_copy_through_float32_is_shared(shared):
    assert shared(saved(rows(1)), saved(rows(1).astype(np.float32))) > 380


@pytest.mark.parametrize("form", ["%.17g", "%.2f"])
def test_the_same_inputs_with_other_measurements_are_shared(shared, form):
    assert shared(saved(rows(1)), saved(np.add(rows(1), [0, 0, 0.5]), form)) == 400


def test_a_few_rounded_rows_among_fresh_ones_are_found(shared):
    assert shared(saved(rows(1)), saved([*rows(2), *rows(1)[:7]], "%.3f")) == 7


def test_the_midpoints_of_a_grid_are_not_its_copy(shared):
    grid = np.outer(np.arange(10), [1, 1, 1])
    assert shared(saved(grid), saved(grid + 0.5)) == 0
