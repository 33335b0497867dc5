"""Tensors as plain arrays: a line of JSON, then the values as little-endian float32 or float64."""

import array
import json
import os
import sys
from typing import Any, Dict, Iterator, List, Tuple

MAX_BYTES = 200 * 1000**2  # for all that one probe records
NARROW = ("float32", "float16", "bfloat16")


def write(kind: str, name: str, tensor: Any, **details: Any) -> None:
    dtype, shape, flat = _unpack(tensor)
    code = "f" if dtype in NARROW else "d"
    path = os.environ["REPRO_TENSORS"]
    if os.path.getsize(path) + len(flat) * array.array(code).itemsize > MAX_BYTES:
        raise MemoryError("repro: a probe can record {} MB of tensors".format(MAX_BYTES // 1000**2))
    values = array.array(code, flat if isinstance(flat, list) else flat.tolist())
    header = dict(details, kind=kind, name=str(name), dtype=dtype, shape=shape, code=code, count=len(values))
    with open(path, "ab") as file:
        file.write(json.dumps(header).encode() + b"\n" + values.tobytes())


def read(path: str) -> Iterator[Tuple[Dict[str, Any], List[float]]]:
    with open(path, "rb") as file:
        for line in iter(file.readline, b""):
            header = json.loads(line.decode())
            values = array.array(header["code"])
            values.fromfile(file, header["count"])
            yield header, values.tolist()


def _unpack(tensor: Any) -> Tuple[str, List[int], Any]:
    if hasattr(tensor, "detach"):
        dtype, values = str(tensor.dtype).replace("torch.", ""), tensor.detach().cpu()
        values = sys.modules["torch"].view_as_real(values) if "complex" in dtype else values
        return dtype, list(values.shape), values.double().reshape(-1)
    if hasattr(tensor, "__array__"):
        values = tensor.__array__()
        dtype = str(values.dtype)
        values = sys.modules["numpy"].stack([values.real, values.imag], -1) if "complex" in dtype else values
        return dtype, list(values.shape), values.astype("float64").reshape(-1)
    shape, flat = [], [tensor]
    while flat and isinstance(flat[0], (list, tuple)):
        shape.append(len(flat[0]))
        flat = [item for row in flat for item in row]
    return "float64", shape, [float(item) for item in flat]
