"""Many small linear programs at once: the deepest point of a polytope, or a proof that it is empty."""

from typing import NamedTuple

import numpy as np

from envelope_cli.estimate import Floats

CLEARLY = 1e-4  # a depth this far below 0 needs no more pivots
TILT = 1e-8  # of the objective along each coordinate, which keeps the pivots from cycling


class Deepest(NamedTuple):
    points: Floats  # (programs, coordinates), in [-1, 1]
    depths: Floats  # negative if the polytope is empty
    multipliers: Floats  # (programs, rows): then this mixture of the rows is negative on all of the cube
    pivots: int  # of all programs together


def deepest(rows: Floats) -> Deepest:
    """For each program, maximise the least of `rows` @ (t, 1) over t in the cube, by the dual simplex method.

    `rows` has the shape (programs, rows, coordinates + 1). The unknowns are t and the depth, which is at most 1.
    """
    count, width, size = len(rows), rows.shape[1], rows.shape[2]
    own = np.concatenate([rows[:, :, :-1], np.full((count, width, 1), -1.0), rows[:, :, -1:]], axis=2)
    sides = np.column_stack([np.concatenate([-np.eye(size), np.eye(size)[:-1]]), np.ones(2 * size - 1)])
    table = np.concatenate([own, np.tile(sides, (count, 1, 1))], axis=1)
    # A vertex, the edges that leave it, the row that each edge leaves, and how fast the objective falls along it.
    vertex, edges = np.ones((count, size + 1)), np.tile(-np.eye(size, size + 1), (count, 1, 1))
    basis = np.tile(width + np.arange(size), (count, 1))
    duals = np.tile(np.append(TILT * np.linspace(1, 2, size - 1), 1), (count, 1))
    vertices, mixtures = np.empty(vertex.shape), np.zeros(table.shape[:2])
    active, pivots = np.arange(count), 0
    for left in range(4 * size + width, -1, -1):
        each, values = np.arange(active.size), (table @ vertex[:, :, None])[:, :, 0]
        entering = values.argmin(axis=1)
        shortfall = values[each, entering]
        is_open = (shortfall < -1e-9) & (vertex[:, -2] > -CLEARLY) & (left > 0)
        if 3 * is_open.sum() <= 2 * active.size:
            done = ~is_open
            vertices[active[done]], mixtures[active[done, None], basis[done]] = vertex[done], duals[done]
            state = active, table, vertex, edges, basis, duals, entering, shortfall, is_open
            active, table, vertex, edges, basis, duals, entering, shortfall, is_open = (part[is_open] for part in state)
            if not (each := np.arange(active.size)).size:
                break
        rates = (edges @ table[each, entering, :, None])[:, :, 0]
        leaving = np.where(rates > 1e-9, duals / np.maximum(rates, 1e-9), np.inf).argmin(axis=1)
        rate = np.where(is_open, np.maximum(rates[each, leaving], 1e-9), np.inf)  # a finished program stays as it is
        edge, dual = edges[each, leaving] / rate[:, None], duals[each, leaving] / rate
        vertex -= shortfall[:, None] * edge
        rates[each, leaving] -= 1
        edges -= np.einsum("pe,pc->pec", rates, edge)
        duals -= rates * dual[:, None]
        basis[each[is_open], leaving[is_open]] = entering[is_open]
        pivots += active.size
    vertices = np.nan_to_num(vertices)
    return Deepest(np.clip(vertices[:, :-2], -1, 1), vertices[:, -2], np.fmax(mixtures[:, :width], 0), pivots)
