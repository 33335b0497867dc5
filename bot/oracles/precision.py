"""When one result is less exact than another.

An error is the root mean square distance from float64, over float64's own root mean square.
"""

# Below these, PyTorch's own accuracy suite asks no further.
TOLERANCES = {"bfloat16": 1.6e-2, "float16": 1e-3, "float32": 1e-4, "float64": 1e-7}
EPSILON = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "float64": 2.0**-52}
EPSILON |= {"complex64": EPSILON["float32"], "complex128": EPSILON["float64"]}
# The fewer the elements, the more two errors differ by chance. Each pair is a count, and how many times it may be.
TIMES_ALLOWED = ((1000, 2), (32, 3), (0, 10))
# Another mode or device adds in another order. Another build mostly does not.
OF_OTHER_KERNELS, OF_THE_SAME_KERNELS = 0.1, 0.02


def is_less_exact(error: float, usual: float, dtype: str, elements: int, share: float = OF_OTHER_KERNELS) -> bool:
    """PyTorch's rule, which also allows a share of the dtype's tolerance."""
    times = next(times for count, times in TIMES_ALLOWED if elements >= count)
    return not error <= times * usual + share * TOLERANCES.get(dtype, 0)
