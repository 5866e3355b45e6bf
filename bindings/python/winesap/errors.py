"""What Winesap raises. Each class is also the built-in exception that NumPy would raise."""


class Error(Exception):
    """The base of all the others."""


class UsageError(Error, ValueError):
    """A mistake of the caller. The message names the cause and the fix."""


class ShapeError(UsageError):
    """Shapes or axes that do not fit an op."""


class DTypeError(UsageError, TypeError):
    """A dtype that an op or a device does not take."""


class OutOfRangeError(UsageError, IndexError):
    """An index or a label out of range. On a device, each read of what came from it raises this."""


class DataError(UsageError):
    """A file that is missing, cut off or not in the expected format."""


class DeviceError(Error, RuntimeError):
    """A device or its driver failed."""


class OutOfMemoryError(DeviceError, MemoryError):
    """A device has too little memory for a request."""


class DivergenceError(Error, ArithmeticError):
    """Training stopped because the loss became NaN or infinite."""


class RankError(Error, RuntimeError):
    """Another process of the job has ended, is out of step, or cannot be reached."""
