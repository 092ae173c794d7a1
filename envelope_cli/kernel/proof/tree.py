"""Bisection trees, a byte a box before compression.

The bytes run level by level. A level has one code for each of its boxes, then for each FACE box one byte an input:
KEEP, LOW or HIGH. The next level is the lower halves, then the upper halves, then the faces.

A box is split at its midpoint, unless a second stream gives another place: a little-endian binary64 for each split.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import ctx

from envelope_cli.exact.constants import enclosure
from envelope_cli.exact.region import Span
from envelope_cli.kernel.arithmetic.binary64 import BINARY64
from envelope_cli.kernel.arithmetic.interval import Arithmetic, Array, Interval
from envelope_cli.kernel.arithmetic.multiprecision import Multiprecision
from envelope_cli.kernel.proof.prover import need
from envelope_cli.run import run_cache

# A code below FACE halves the box along that input. The codes above it are leaves. On a leaf of a sign chart with the
# code ORDER + k, the derivative of order k has no zero.
FACE, HOLDS, OUTSIDE, HOLE, REFINED, DIFFERENTIAL, ORDER = 128, 129, 130, 131, 132, 133, 160
KEEP, LOW, HIGH = 0, 1, 2
MAX_BYTES = 1 << 27
MAX_BITS = 4096
MAX_FLOATS, MAX_BALLS = 1 << 25, 1 << 20  # in the ends of one level


class Subdivision(NamedTuple):
    """A step's choice of boxes, and of how expressions are enclosed on them."""

    tree: str  # from `pack`
    bits: int  # of precision
    order: int  # of the Taylor form
    holes: Sequence[Sequence[tuple[float, float]]] = ()  # boxes that are left to other premises
    linear: bool = False  # whether to use a network's linear relaxation in place of the Taylor form
    cuts: str = ""  # from `pack`: where a cover's boxes are split


class Level(NamedTuple):
    boxes: Array  # ends of shape (2, inputs, boxes), as in Interval
    codes: Array
    faces: Array  # (inputs, boxes)


def arithmetic_of(bits: int) -> Arithmetic:
    need(53 <= bits <= MAX_BITS, "precision-in-range")
    return BINARY64 if bits == 53 else Multiprecision(bits)


def outer_box(spans: Sequence[Span], arithmetic: Arithmetic) -> Interval:
    """One finite box that contains the exact one."""
    return Interval(_outer_ends(tuple(spans), arithmetic).copy(), arithmetic)


@run_cache(256)
def _outer_ends(spans: tuple[Span, ...], arithmetic: Arithmetic) -> Array:
    balls = [[enclosure(end, arithmetic.bits + 8) for end in (low, high)] for _, low, high in spans]
    with arithmetic.active(), ctx.workprec(arithmetic.bits):
        ends = [(arithmetic.ends(low)[0], arithmetic.ends(high)[1]) for low, high in balls]
    box = np.array(ends, arithmetic.dtype).reshape(-1, 2).T[:, :, None]
    need((box < np.inf).all(), "finite-box")
    return box


def fullness(boxes: Array) -> float:
    """A level's size, as a share of the most allowed."""
    return boxes.size / (MAX_FLOATS if boxes.dtype == float else MAX_BALLS)


def children(level: Level, arithmetic: Arithmetic, cuts: Array | None = None) -> Array:
    """Two halves cover their box, wherever between its ends it is cut. A cut that is not inside it is ignored."""
    split = level.codes < FACE
    lower, upper = level.boxes[:, :, split], level.boxes[:, :, split]
    place = level.codes[split], np.arange(lower.shape[2])
    low, high = -lower[0][place], lower[1][place]
    middle = arithmetic.middle(low, high)
    if cuts is not None and cuts.size:
        cuts = arithmetic.numbers(np.concatenate([cuts, np.full(middle.size - cuts.size, np.nan)]))
        middle = np.where((low < cuts) & (cuts < high), cuts, middle)
    lower[1][place], upper[0][place] = middle, -middle
    if not (shrunk := level.codes == FACE).any():
        return np.concatenate([lower, upper], axis=2)
    boxes, faces = level.boxes[:, :, shrunk], level.faces[:, shrunk]
    flattened = np.array([np.where(faces == HIGH, -boxes[1], boxes[0]), np.where(faces == LOW, -boxes[0], boxes[1])])
    return np.concatenate([lower, upper, flattened], axis=2)


def level_bytes(level: Level) -> bytes:
    return level.codes.astype(np.uint8).tobytes() + level.faces[:, level.codes == FACE].astype(np.uint8).T.tobytes()


def pack(levels: Sequence[bytes]) -> str:
    return b64encode(zlib.compress(b"".join(levels), 6)).decode()


def _stream(packed: str) -> Array:
    try:
        return np.frombuffer(zlib.decompressobj().decompress(b64decode(packed), MAX_BYTES), np.uint8)
    except (ValueError, zlib.error):
        return np.zeros(0, np.uint8)


def unpack(packed: str, dtype: str) -> Array:
    """The whole numbers of this type in a stream."""
    stream, size = _stream(packed), np.dtype(dtype).itemsize
    return stream[: stream.size // size * size].view(dtype)


def count_leaves(packed: str) -> int:
    return int((_stream(packed) > FACE).sum())


def unfold(root: Interval, packed: str, packed_cuts: str = "") -> Iterator[Level]:
    """The levels of a complete tree. Raises Unknown if any box has no code."""
    stream, boxes, width = _stream(packed), root.ends, root.ends.shape[1]
    cuts = unpack(packed_cuts, "<f8")
    while count := boxes.shape[2]:
        codes, stream = stream[:count], stream[count:]
        halved, shrunk = np.count_nonzero(codes < FACE), np.count_nonzero(codes == FACE)
        size = shrunk * width
        need(codes.size == count and stream.size >= size, "tree-complete")
        need(((codes < width) | (codes >= FACE)).all() and (stream[:size] <= HIGH).all(), "tree-codes")
        need(fullness(boxes) * (2 * halved + shrunk) <= count, "tree-width")
        faces = np.zeros((width, count), np.uint8)
        faces[:, codes == FACE], stream = stream[:size].reshape(-1, width).T, stream[size:]
        level = Level(boxes, codes, faces)
        yield level
        own, cuts = cuts[:halved], cuts[halved:]
        with root.arithmetic.active():
            boxes = children(level, root.arithmetic, own)


def gathered(levels: Sequence[Level]) -> Level:
    return Level(*(np.concatenate(parts, axis=-1) for parts in zip(*levels, strict=True)))


def chosen(level: Level, which: Array | slice) -> Level:
    return Level(level.boxes[:, :, which], level.codes[which], level.faces[:, which])
