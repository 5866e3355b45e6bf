namespace Winesap;

/// <summary>The base of what Winesap throws. By itself, it is a fault in Winesap.</summary>
public class WinesapException(string message) : Exception(message)
{
    internal virtual int Status => Native.WINESAP_INTERNAL_ERROR;
}

/// <summary>A mistake of the caller. The message names the cause and the fix.</summary>
public class UsageException(string message) : WinesapException(message)
{
    internal override int Status => Native.WINESAP_USAGE_ERROR;
}

/// <summary>Shapes or axes that do not fit an op.</summary>
public sealed class ShapeException(string message) : UsageException(message)
{
    internal override int Status => Native.WINESAP_SHAPE_ERROR;
}

/// <summary>A dtype that an op or a device does not take.</summary>
public sealed class DTypeException(string message) : UsageException(message)
{
    internal override int Status => Native.WINESAP_TYPE_ERROR;
}

/// <summary>An index or a label out of range. Each read of what came from it throws.</summary>
public sealed class OutOfRangeException(string message) : UsageException(message)
{
    internal override int Status => Native.WINESAP_INDEX_ERROR;
}

/// <summary>A file that is missing, cut off or not in the expected format.</summary>
public sealed class DataFileException(string message) : UsageException(message)
{
    internal override int Status => Native.WINESAP_DATA_ERROR;
}

/// <summary>A device or its driver failed.</summary>
public class DeviceException(string message) : WinesapException(message)
{
    internal override int Status => Native.WINESAP_DEVICE_ERROR;
}

/// <summary>A device has too little memory for a request.</summary>
public sealed class DeviceMemoryException(string message) : DeviceException(message)
{
    internal override int Status => Native.WINESAP_MEMORY_ERROR;
}
