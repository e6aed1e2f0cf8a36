"""The draws of std.random, from their contracts, in exact integers and mpmath."""

import bisect
import itertools
from dataclasses import dataclass

import mpmath
import numpy as np

from .constants import Constants

WORD = 2**32
SEED = 0xFEDCBA9876543210
STREAM = 0x1_0000_0007


@dataclass(frozen=True)
class Stream:
    seed: int
    number: int

    def block(self, index: int) -> int:
        """Philox4x32-10 as one 128-bit number."""
        counter = index % 2**64 + (self.number % 2**64 << 64)
        x = [counter // WORD**i % WORD for i in range(4)]
        for step in range(10):
            key0 = (self.seed + step * 0x9E3779B9) % WORD
            key1 = (self.seed // WORD + step * 0xBB67AE85) % WORD
            high0, low0 = divmod(0xD2511F53 * x[0], WORD)
            high1, low1 = divmod(0xCD9E8D57 * x[2], WORD)
            x = [high1 ^ x[1] ^ key0, low1, high0 ^ x[3] ^ key1, low0]
        return sum(word << 32 * i for i, word in enumerate(x))

    def bits(self, width: int, index: int) -> int:
        block, place = divmod(index, 128 // width)
        return (self.block(block) >> width * place) % (1 << width)

    def uniform32(self, index: int) -> float:
        return (self.bits(32, index) >> 8) / 2**24

    def uniform64(self, index: int) -> float:
        return (self.bits(64, index) >> 11) / 2**53

    def normal32(self, index: int) -> float:
        a, b = self.bits(32, index & ~1), self.bits(32, index | 1)
        signed = b - WORD if b >= WORD // 2 else b
        return box_muller((a // 2 + 0.5) / 2**31, signed / 2**31, index)

    def normal64(self, index: int) -> float:
        return box_muller(1 - self.uniform64(index & ~1), 2 * self.uniform64(index | 1) - 1, index)

    def integer(self, index: int, low: int, high: int) -> int:
        return low + (self.block(index) * (high - low) >> 128)


def box_muller(u: float, half_turns: float, index: int) -> float:
    with mpmath.workprec(200):
        wave = mpmath.sinpi(half_turns) if index % 2 else mpmath.cospi(half_turns)
        return float(mpmath.sqrt(-2 * mpmath.log(u)) * wave)


def fold_in(seed: int, label: int) -> int:
    return Stream(seed, -1).bits(64, label)


def define(out: Constants) -> None:
    stream = Stream(SEED, STREAM)
    at = [0, 1, 2, 3, 4, 7, -1, -6, 2**40 + 1, 2**63 - 1]
    out.add("SEED", np.uint64(SEED))
    out.add("STREAM", STREAM)
    out.add("AT", at)
    out.add("BITS32", np.array([stream.bits(32, i) for i in at], np.uint32))
    out.add("BITS64", np.array([stream.bits(64, i) for i in at], np.uint64))
    out.add("FOLDED", np.array([fold_in(SEED, i) for i in at], np.uint64))
    out.add("UNIFORM32", [stream.uniform32(i) for i in at])
    out.add("UNIFORM64", [stream.uniform64(i) for i in at])
    out.add("NORMAL32", [stream.normal32(i) for i in at])
    out.add("NORMAL64", [stream.normal64(i) for i in at])
    out.add("EXPONENTIAL", [-np.log1p(-stream.uniform64(i)) for i in at])
    out.add("DICE", [stream.integer(i, 1, 7) for i in at])
    out.add("WIDEST", [stream.integer(i, -(2**63), 2**63 - 1) for i in at])
    out.add("PERMUTATION", sorted(range(9), key=lambda i: stream.bits(64, 3 * 9 + i)))
    weights = [0.0, 1.0, 0.0, 2.5, 0.5, 0.0]
    running = list(itertools.accumulate(weights))
    out.add("WEIGHTS", weights)
    out.add("CATEGORIES", [bisect.bisect_right(running, 4 * stream.uniform64(i)) for i in at])
