"""The signs of the eigenvalues of every matrix in an interval Hessian."""

from collections.abc import Sequence

import numpy as np

from envelope_cli.expr.derivative import derivative
from envelope_cli.expr.graph import Node
from envelope_cli.expr.structure import SWITCHES, has
from envelope_cli.expr.term import GT
from envelope_cli.kernel.arithmetic.interval import Array, Interval
from envelope_cli.kernel.enclosure.natural import CONTINUOUS, natural_extension
from envelope_cli.kernel.enclosure.taylor import taylor_form

UNSURE = -1


def positive_eigenvalues(expr: Node, names: Sequence[str], boxes: Interval) -> Array:
    """For each box, the number of positive eigenvalues that all Hessians on it have, none being 0; or UNSURE.

    The answer is UNSURE unless the expression and its gradient are continuous on the whole box.
    With any matrix Q, if Q'HQ is strictly diagonally dominant for all H in the enclosure, then each H is regular, and
    its eigenvalues have the signs of that diagonal (Gershgorin's discs and Sylvester's law of inertia). The gradient
    is then one-to-one on the box, by the mean value theorem for each of its components.
    """
    arithmetic, size, count = boxes.arithmetic, len(names), boxes.ends.shape[2]
    gradient = [derivative(expr, name) for name in names]
    second = tuple(derivative(gradient[min(i, j)], names[max(i, j)]) for i in range(size) for j in range(size))
    with arithmetic.active():
        smooth = (natural_extension((expr, *gradient), tuple(names), arithmetic)(boxes).grades == CONTINUOUS).all(
            axis=0
        )
        found = taylor_form(second, tuple(names), int(size <= 4 and not has(expr, SWITCHES)), arithmetic)(boxes)
        hessian = Interval(found.values.ends.reshape(2, size, size, count), arithmetic)
        basis = _eigenbasis(found.centres.high.astype(float).reshape(size, size, count))
        change = Interval.between(basis, basis, arithmetic)
        half = (change[:, :, None] * hessian[:, None]).sum()  # Q'H, indexed by its row and column
        turned = (Interval(half.ends.swapaxes(1, 2), arithmetic)[:, :, None] * change[:, None]).sum()
        own = np.eye(size, dtype=bool)[:, :, None]
        margins = abs(turned).where(own, -abs(turned))
        dominant = Interval(margins.ends.swapaxes(1, 2), arithmetic).sum().within(GT).all(axis=0)
        positive = (turned.within(GT) & own).sum(axis=(0, 1))
    return np.where(smooth & found.defined.all(axis=0) & dominant, positive, UNSURE)


def _eigenbasis(matrices: Array) -> Array:
    """Approximate, and trusted for nothing: a Q for each matrix that makes it about diagonal, with entries 1 and -1."""
    stacked = np.nan_to_num(matrices.transpose(2, 0, 1), posinf=0, neginf=0)
    diagonal = np.abs(np.diagonal(stacked, axis1=1, axis2=2))
    scale = np.where((diagonal > 1e-9 * np.abs(stacked).max(axis=2)).all(axis=1)[:, None], diagonal, 1) ** -0.5
    values, vectors = np.linalg.eigh(stacked * scale[:, :, None] * scale[:, None, :])
    basis = scale[:, :, None] * vectors / np.sqrt(np.abs(values) + 1e-100)[:, None, :]
    return np.asarray(basis.transpose(1, 2, 0))
