"""Which GPUs and drivers a wheel that was built for some CUDA version runs on."""

import platform
import re

Number = tuple[int, int]

# From each CUDA version on, the oldest and newest compute capability that PyTorch's wheels have kernels for.
# A kernel also runs on later cards of its major version. Some 12.8 wheels have 7.0, but all beside 12.6 ones.
KERNELS: dict[Number, tuple[Number, Number]] = {
    (12, 8): ((7, 5), (99, 9)),
    (11, 8): ((5, 0), (9, 9)),
    (11, 0): ((3, 7), (8, 9)),
    (0, 0): ((3, 7), (7, 9)),
}
OLDEST_CARD_ON_ARM = (8, 0)  # those wheels are made for Ampere and later


def cuda_of(flavour: str | None) -> Number | None:
    found = re.match(r"cu(\d+)(\d)\b", flavour or "")
    return (int(found[1]), int(found[2])) if found else None


def number(text: str | None) -> Number | None:
    found = re.match(r"(\d+)\.(\d+)", text or "")
    return (int(found[1]), int(found[2])) if found else None


def fits_driver(flavour: str | None, driver: str | None) -> bool:
    """A driver runs all older versions, and from CUDA 11 on every minor version of its own major one."""
    cuda, newest = cuda_of(flavour), number(driver)
    return bool(cuda and (not newest or cuda <= newest or cuda[0] == newest[0] >= 11))


def has_kernels(flavour: str | None, capability: str | None) -> bool:
    """True where either is unknown."""
    cuda, card = cuda_of(flavour), number(capability)
    if not cuda or not card:
        return True
    oldest, newest = next(span for first, span in KERNELS.items() if cuda >= first)
    return max(oldest, OLDEST_CARD_ON_ARM if platform.machine() == "aarch64" else oldest) <= card <= newest
