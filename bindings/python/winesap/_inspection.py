"""The array API's way to ask a library what it has."""

from __future__ import annotations

from winesap import _core, _devices
from winesap._core import DType
from winesap._devices import Device, DeviceLike
from winesap._dtypes import isdtype


class Info:
    def capabilities(self) -> dict[str, bool | None]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": None}

    def default_device(self) -> Device:
        return _devices.device()

    def devices(self) -> list[Device]:
        return _devices.devices()

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        return {"real floating": DType.float32, "integral": DType.int64, "indexing": DType.int64}

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes that a device has, which leaves out the 16-bit floats."""
        place = _devices.device(device).id
        return {
            dtype.name: dtype
            for dtype in DType
            if dtype not in (DType.float16, DType.bfloat16)
            and _core.supports(place, dtype)
            and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    """The capabilities, the devices and the dtypes of this library."""
    return Info()
