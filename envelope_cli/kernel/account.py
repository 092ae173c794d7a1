"""A short account of a certificate, for an engineer."""

from collections import Counter

from envelope_cli.kernel.certificate import Certificate
from envelope_cli.kernel.tree import count_leaves

_SENTENCES = {
    "witness": "The formula was evaluated rigorously at the witness.",
    "pair": "The formula was evaluated rigorously at both witness points, which a segment in the region joins.",
    "triple": "The formula was evaluated rigorously at the three witness points, which lie on a segment in the region.",
    "slice": "One line through the region was analysed completely, and the clause fails on it.",
    "cells": "The range was cut into cells, on each of which the expression or one of its derivatives has no zero. "
    "That fixes the number of sign changes.",
    "polynomial": "The real roots of a rational function were counted exactly, by Descartes' rule of signs.",
    "at": "Each root was confirmed exactly, or enclosed by Krawczyk's test.",
    "slope": "The sign of a derivative gave the direction of change.",
    "face": "The expression is monotone along an input, so its worst case lies on a face of the box.",
    "factors": "The sign of a product followed from the signs of its factors.",
    "terms": "A sum was decided term by term.",
    "parts": "The expression was split into parts of known sign.",
    "identity": "An exact algebraic identity showed two expressions equal.",
    "given": "A condition of the region gave a sign directly.",
    "shear": "A linear condition of the region was used as a coordinate.",
    "outer": "A monotone function was removed from both sides of a comparison.",
    "cases": "Each branch of a switch was treated where it applies.",
    "choice": "Both one-sided derivatives were checked at each kink.",
    "seam": "The branches were compared where they meet.",
    "contact": "Near the point of contact the expression is strictly convex, so it is least there.",
    "isolate": "Each stationary point was isolated in a box of its own, and outside these boxes some slope is not 0.",
    "only": "The value is larger at every other point.",
    "tie": "Two different points both have the least value.",
    "corners": "Each corner of the region is an exact mixture of data rows.",
    "plane": "A plane separates the witness from every data row.",
}


def account(certificate: Certificate) -> tuple[str, ...]:
    steps = certificate.steps.values()
    used = {step["rule"] for step in steps}
    boxes: Counter[int] = Counter()
    for step in steps:
        if "tree" in step and step["rule"] != "cells":
            boxes[step["bits"]] += count_leaves(step["tree"])
    covers = [
        f"Interval arithmetic, rounded outward at {bits} bits, bounded the expression on "
        + (f"{count:,} boxes that leave no gap." if count > 1 else "one box.")
        for bits, count in sorted(boxes.items())
    ]
    sentences = (*covers, *(sentence for rule, sentence in _SENTENCES.items() if rule in used))
    return sentences or ("It follows from the form of the expression and from exact comparisons of constants.",)
