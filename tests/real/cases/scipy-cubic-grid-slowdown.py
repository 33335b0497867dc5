"""One cubic look-up on a 3-D grid, construction included, against a yardstick in the same process."""

import time

import numpy as np
from scipy.interpolate import RegularGridInterpolator, make_interp_spline

axis = np.linspace(0, 1, 48)
cube = np.sin(3 * axis[:, None, None] + 2 * axis[None, :, None] + axis)


def cpu_cost(job):
    best = float("inf")
    for _ in range(3):
        start = time.process_time()
        job()
        best = min(best, time.process_time() - start)
    return best


yardstick = cpu_cost(lambda: [make_interp_spline(axis, cube) for _ in range(10)]) / 10
cost = cpu_cost(lambda: RegularGridInterpolator((axis,) * 3, cube, method="cubic")([0.3, 0.4, 0.5]))
print(f"{cost:.4f}s, {cost / yardstick:.1f} yardsticks")
assert cost < 10 * yardstick, f"{cost:.4f}s, {cost / yardstick:.1f} yardsticks"
