"""The walk over a tree of a ReLU network's domains, whose small subtrees are spread over the workers.

The columns that are split run level by level, with a negative number for a leaf. In a forest with r roots, the k-th
domain that is split has the children r + 2k and r + 2k + 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol, Self

import numpy as np

from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Array
from envelope_cli.kernel.network.relu import ReluNetwork
from envelope_cli.kernel.proof.prover import Here, Mapper, need

BATCH_CELLS = 80_000  # domains times columns that are bounded together
TASK_CELLS = 1 << 21  # about as many, in the subtrees of one task
MAX_WAITING = 1 << 26  # ends of the domains that wait their turn


class Forest(Protocol):
    """What a certificate says about each domain, which is known by its number."""

    @property
    def network(self) -> ReluNetwork: ...

    @property
    def columns(self) -> Array: ...

    def settle(self, nodes: Array, domains: Array) -> Array:
        """Check the leaves among these domains, and return the children of the others."""

    def only(self, nodes: Array) -> Self:
        """The entries of these domains, numbered anew."""


def children(domains: Array, columns: Array, inputs: int) -> Array:
    """Two that cover each domain: an input is cut at its middle, and a unit's argument at 0."""
    both, each = np.repeat(domains, 2, axis=0), 2 * np.arange(len(domains))
    cut = np.where(columns < inputs, BINARY64.middle(both[each, 0, columns], both[each, 1, columns]), 0)
    both[each, 1, columns] = both[each + 1, 0, columns] = cut
    return both


class _Links:
    def __init__(self, columns: Array, roots: int) -> None:
        self.is_split = columns >= 0
        self.first_child = roots + 2 * np.cumsum(self.is_split) - 2

    def below(self, nodes: Array) -> Array:
        return np.asarray(self.first_child[nodes[self.is_split[nodes]], None] + [0, 1]).ravel()

    def levels(self, nodes: Array) -> Iterator[Array]:
        while nodes.size:
            yield nodes
            nodes = self.below(nodes)

    def sizes(self) -> Array:
        """The number of domains in each subtree of a tree."""
        sizes = np.ones(len(self.is_split), int)
        for nodes in reversed(list(self.levels(np.zeros(1, int)))):
            sizes[nodes[self.is_split[nodes]]] += sizes[self.below(nodes)].reshape(-1, 2).sum(axis=1)
        return sizes


def _walk(forest: Forest, roots: Array, is_left: Array | None = None) -> list[tuple[Array, Array]]:
    """Settle each domain, except the subtrees that are left. Returns the numbers and domains of their roots."""
    links, batch = _Links(forest.columns, len(roots)), max(8, BATCH_CELLS // forest.network.columns)
    waiting, left = [(np.arange(len(roots)), roots.copy())], []
    while waiting:
        nodes, domains = waiting.pop()
        while waiting and len(nodes) < batch:
            nodes, domains = map(np.concatenate, zip((nodes, domains), waiting.pop(), strict=True))
        if len(nodes) > 2 * batch:
            waiting.append((nodes[batch:], domains[batch:].copy()))
            nodes, domains = nodes[:batch], domains[:batch]
        with forest.network.arithmetic.active():
            nodes, domains = links.below(nodes), forest.settle(nodes, domains)
        if is_left is not None and (later := is_left[nodes]).any():
            left.append((nodes[later], domains[later]))
            nodes, domains = nodes[~later], domains[~later]
        if nodes.size:
            waiting.append((nodes, domains))
        need(sum(each.size for _, each in (*waiting, *left)) <= MAX_WAITING, "tree-width")
    return left


def _settled(task: tuple[Forest, Array]) -> bool:
    return not _walk(*task)


def settle_tree(tree: Forest, root: Array, workers: Mapper) -> None:
    """Refuses unless the tree is complete and each domain is settled. The tasks do not depend on the workers."""
    links, most = _Links(tree.columns, 1), TASK_CELLS // tree.network.columns
    need(tree.columns.size and links.first_child[-1] + 2 == tree.columns.size, "tree-complete")
    sizes = links.sizes()
    if left := _walk(tree, root, sizes <= most // 8 if sizes[0] > 2 * most else None):
        nodes, domains = map(np.concatenate, zip(*left, strict=True))
        starts = np.flatnonzero(np.diff(np.cumsum(sizes[nodes]) // most)) + 1
        tasks = [
            (tree.only(np.concatenate(list(links.levels(own)))), roots)
            for own, roots in zip(np.split(nodes, starts), np.split(domains, starts), strict=True)
        ]
        workers = workers if tree.network.arithmetic.dtype is float else Here()  # Arb's numbers do not pickle
        need(workers.map(_settled, tasks) == [True] * len(tasks), "box-settled")
