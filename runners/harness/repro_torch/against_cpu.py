"""Sets each module that the script calls on a device beside a copy of it on the CPU."""

import copy
import functools
import io
import sys
from contextlib import redirect_stdout
from typing import Any, Optional, Tuple

from repro_closeness import PARTS, Finding, Outcome, compare
from repro_torch import values
from repro_torch.calls import Call, Comparison

torch: Any = sys.modules["torch"]

# TF32, and a TPU's products in bfloat16, are rightly far less exact than the CPU.
PLAINLY_WRONG = 0.1  # of the result's root mean square
MAX_ELEMENTS = 100_000_000  # a copy must fit beside the script's own


def attach(session: Any) -> None:
    real = torch.nn.Module.__call__

    def compared(module: Any, *args: Any, **kwargs: Any) -> Any:
        if session.inside_a_call or sys._getframe(1).f_code.co_filename != session.script:
            return real(module, *args, **kwargs)
        call = Call(module, args, kwargs, "device")
        place = session.next_place() if _can_be_copied_off_a_device(call) else None
        with session.calling():
            if not place:
                return real(module, *args, **kwargs)
            with session.spending():
                expected, found = _on_copies(session, call)
            try:
                return real(module, *args, **kwargs)
            except Exception as error:
                found = expected and compare(Outcome({}, session.describe(error)), expected, lambda: None)
                raise
            finally:
                session.report(place, call.by, found)

    torch.nn.Module.__call__ = compared


def _can_be_copied_off_a_device(call: Call) -> bool:
    """A hook would tell the script of the copies' calls too."""
    tensors, layers = call.tensors, call.original.modules()
    is_on_a_device = any(each.device.type not in ("cpu", "meta") for each in tensors)
    is_hooked = any(each._forward_hooks or each._forward_pre_hooks for each in layers)
    return is_on_a_device and not is_hooked and sum(each.numel() for each in tensors) <= MAX_ELEMENTS


def _on_copies(session: Any, call: Call) -> Tuple[Optional[Outcome], Optional[Finding]]:
    """What the CPU gives, and how the device compares. The script's own lazy tensors are never read."""
    expected = _outcome(session, call, "cpu")
    if not expected or expected.random:  # each device draws other numbers
        return None, None
    got = _outcome(session, call, None)
    if not got:
        return expected, None
    exact = functools.lru_cache(None)(lambda: _outcome(session, call, "cpu", exactly=True))
    return expected, _beyond_doubt(compare(got, expected, exact))


def _beyond_doubt(found: Finding) -> Optional[Finding]:
    """Devices have layouts of their own, and autocast gives each another dtype."""
    aspect = found.get("aspect")
    if aspect == "strides":
        return dict(found, aspect=None)
    if aspect in PARTS:
        bound = PLAINLY_WRONG * found.get("size", float("inf"))
        return found if found.get("error", 0) > bound > found["reference_error"] / PLAINLY_WRONG else None
    return None if aspect == "dtype" else found


def _outcome(session: Any, call: Call, device: Optional[str], exactly: bool = False) -> Optional[Outcome]:
    """Of a copy on that device, or where it is. None if it raises, which may be the copy's own fault."""
    draws = values.random_state()
    try:
        module = copy.deepcopy(call.original)
        own = Call(module.to(device) if device else module, *_moved((call.args, call.kwargs), device), call.by)
        comparison = Comparison(session, own)
        comparison.gradients = session.settings["gradients"]
        with redirect_stdout(io.StringIO()):
            outcome = comparison.in_float64(own) if exactly else comparison.eager(own)
        return outcome if outcome and not outcome.raised else None
    except Exception:
        return None
    finally:
        values.set_random_state(draws)


def _moved(value: Any, device: Optional[str]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_moved(each, device) for each in value)
    if type(value) is dict:
        return {name: _moved(each, device) for name, each in value.items()}
    if isinstance(value, torch.Tensor):
        return value.detach().clone().to(device or value.device).requires_grad_(value.requires_grad)
    return copy.deepcopy(value)
