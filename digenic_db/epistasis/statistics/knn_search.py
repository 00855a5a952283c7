"""Nearest neighbours along one sorted variable, in time and memory linear in the samples."""

import math

import numpy as np

from digenic_db.epistasis.statistics.compiled import compile_inline, compile_kernel

_GRID_CELLS_PER_VALUE = 8
# Look-ups start this far, in grid cells, before their target, which rounding may have moved.
_GRID_MARGIN = 1e-3
_ONE, _SIGN = np.uint64(1), np.uint64(63)

type Axis = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]
"""The sorted values; the distinct ones, then infinities; the first sample of each; and an even grid over
their range, holding the number of distinct values before each cell, with its cells per unit."""

type Balls = tuple[np.ndarray, np.ndarray]
"""The output and scratch arrays of `find_balls`. The constants below index the first array's rows."""

LOW, HIGH = 0, 1
"""Its first distinct value on the axis, and the first beyond it."""
INSIDE, WEIGHT = 2, 3
"""How many of the values it holds, less one, and how many lie at its centre."""


def build_axis(values: np.ndarray) -> Axis:
    distinct, starts = np.unique(values, return_index=True)
    cells = _GRID_CELLS_PER_VALUE * len(distinct)
    scale = cells / max(distinct[-1] - distinct[0], 1e-200)
    grid = np.searchsorted((distinct - distinct[0]) * scale, np.arange(cells + 1)).astype(np.uint32)
    return (
        values,
        np.append(distinct, [np.inf] * 2),
        np.append(starts, len(values)).astype(np.uint32),
        grid,
        float(scale),
    )


def allocate_cells(cells: int, samples: int, k: int) -> np.ndarray:
    """An array for each cell's values, and for the infinities that `find_balls` appends."""
    return np.empty((cells, samples + 3 * min(k, samples) + 2))


def allocate_balls(samples: int) -> Balls:
    return np.empty((6, samples + 3), np.uint32), np.empty((3, samples + 3))


@compile_inline
def _find_first_above(distinct: np.ndarray, index: np.uint64, value: float, offset: float) -> np.uint64:
    """From `index` on, the first distinct value whose difference from `value` exceeds `offset`.

    Ties are decided on the differences themselves: value + offset would round another way.
    """
    index += np.uint64(distinct[index] - value <= offset)
    index += np.uint64(distinct[index] - value <= offset)
    if distinct[index] - value <= offset:  # Outliers put many values in one grid cell, so bisect.
        stop = np.uint64(len(distinct) - 1)
        while stop - index > _ONE:
            middle = (index + stop) >> _ONE
            if distinct[middle] - value <= offset:
                index = middle
            else:
                stop = middle
        return stop
    return index


@compile_kernel
def find_balls(axis: Axis, values: np.ndarray, size: int, k: int, balls: Balls) -> int:
    """Around each of the first `size` sorted `values`, the closed ball that reaches its k-th neighbour.

    Equal values share a ball; returns how many balls there are. Each loop does one step for all the
    balls, without branches, so that the processor overlaps them.
    """
    _, distinct, _, grid, scale = axis
    low, high, inside, weight = balls[0][LOW], balls[0][HIGH], balls[0][INSIDE], balls[0][WEIGHT]
    run_by_value, run_starts, run_values, radii, open_radii = (
        balls[0][4],
        balls[0][5],
        balls[1][0],
        balls[1][1],
        balls[1][2],
    )
    k = min(k, size - 1)
    for i in range(size, size + 3 * k + 2):
        values[i] = math.inf
    # Runs of equal values: each one's first index and, between two infinities, its value.
    runs, centres, run_starts[0], run_values[0] = np.uint64(0), run_values[1:], 0, -math.inf
    for i in range(size):
        run_by_value[i], centres[runs], run_starts[runs + _ONE] = runs, values[i], i + 1
        runs += np.uint64(values[i] != values[i + 1])
    count, centres[runs] = np.int64(runs), math.inf

    # A value and its k neighbours are k + 1 consecutive values. Bisect for the first of them.
    start, levels, width = inside, 0, np.uint64(k + 1)
    while k >> levels:
        levels += 1
    for ball in range(count):
        start[ball], weight[ball] = (
            max(0, np.int64(run_starts[ball]) - k),
            run_starts[ball + 1] - run_starts[ball],
        )
    for level in range(levels - 1, -1, -1):
        for ball in range(count):
            probe = np.uint64(start[ball] + (1 << level) - 1)
            below, above = centres[ball] - values[probe], values[probe + width] - centres[ball]
            # By the sign bit, because for Intel processors LLVM turns a comparison into a branch.
            start[ball] += (np.float64(above - below).view(np.uint64) >> _SIGN) << np.uint64(level)

    for ball in range(count):
        centre, last = centres[ball], np.uint64(start[ball] + k)
        radii[ball] = radius = max(centre - values[start[ball]], values[last] - centre)
        first, stop = np.uint64(run_by_value[start[ball]]), run_by_value[last] + _ONE
        first -= np.uint64(centre - run_values[first] <= radius)
        stop += np.uint64(centres[stop] - centre <= radius)
        while centre - run_values[first] <= radius:  # Only where distinct values round to one distance.
            first -= _ONE
        while centres[stop] - centre <= radius:
            stop += _ONE
        inside[ball] = run_starts[stop] - run_starts[first] - _ONE

    # The next float up: a difference above minus that is one at or above minus the radius.
    radius_bits, open_radius_bits = radii.view(np.int64), open_radii.view(np.int64)
    origin, last_cell = distinct[0], len(grid) - 1.0
    for ball in range(count):
        open_radius_bits[ball] = radius_bits[ball] + 1
    for ball in range(count):
        grid_position, radius = (centres[ball] - origin) * scale - _GRID_MARGIN, radii[ball] * scale
        low[ball], high[ball] = (
            np.int32(max(grid_position - radius, 0.0)),
            np.int32(max(min(grid_position + radius, last_cell), 0.0)),
        )
    for ball in range(count):
        low[ball] = _find_first_above(distinct, np.uint64(grid[low[ball]]), centres[ball], -open_radii[ball])
        high[ball] = _find_first_above(distinct, np.uint64(grid[high[ball]]), centres[ball], radii[ball])
    return int(count)
