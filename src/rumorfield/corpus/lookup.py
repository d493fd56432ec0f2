"""Finding hashes among hashes, in under half the time of a join."""

import numpy as np

from rumorfield.arrays import Array


def find_hashes(keys: Array, wanted: Array) -> Array:
    """Where each wanted value is among `keys`, or -1. Both are well-mixed uint64, and the keys are distinct.

    Each round writes the keys into a table by some of their bits. The few that lose their slot go round again.
    """
    found = np.full(len(wanted), -1)
    rows, asking = np.arange(len(keys), dtype=np.int32), np.arange(len(wanted), dtype=np.int32)
    left, turn = keys, 0
    while len(rows) and len(asking):
        mask = (2 << len(rows).bit_length()) - 1
        slots, asked = (((values >> np.uint64(turn * 20 % 44)).view(np.int64) & mask) for values in (left, wanted))
        table = np.zeros(mask + 1, np.int32)
        table[slots] = rows
        guess = table[asked]
        is_hit = keys[guess] == wanted
        found[asking] = np.where(is_hit, guess, -1)
        lost, missed = np.flatnonzero(table[slots] != rows), np.flatnonzero(~is_hit)
        rows, left, asking, wanted, turn = rows[lost], left[lost], asking[missed], wanted[missed], turn + 1
    return found
