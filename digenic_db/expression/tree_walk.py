"""The compiled traversal of a forest."""

import numba
import numpy as np

LANE_COUNT = 16


@numba.njit(cache=True, nogil=True)
def compute_mean_leaf_values(
    rows: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    """Several rows traverse a tree in lockstep, without branches, so that their memory loads overlap."""
    total = np.zeros(len(rows))
    nodes = np.empty(LANE_COUNT, np.uint32)
    for first in range(0, len(rows), 128 * LANE_COUNT):
        for root in roots:
            for start in range(first, min(first + 128 * LANE_COUNT, len(rows)), LANE_COUNT):
                block = rows[start : start + LANE_COUNT]
                nodes[:] = root
                moved = True
                while moved:
                    moved = False
                    for lane in range(len(block)):
                        node = nodes[lane]
                        child = children[node, np.uint8(block[lane, feature[node]] > threshold[node])]
                        moved |= child != node
                        nodes[lane] = child
                for lane in range(len(block)):
                    total[start + lane] += value[nodes[lane]]
    return total / len(roots)
