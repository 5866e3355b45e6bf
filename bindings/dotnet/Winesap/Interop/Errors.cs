using System.Runtime.ExceptionServices;
using System.Text;

namespace Winesap;

/// <summary>Statuses become exceptions, and a callback's exception waits for the library to return.</summary>
internal static unsafe class Errors
{
    [ThreadStatic] private static (ExceptionDispatchInfo Thrown, string Message)? waiting;

    internal static void Check(int status)
    {
        if (status != Native.WINESAP_OK) Throw(status);
    }

    /// <summary>What a callback returns in place of throwing.</summary>
    internal static int Park(Exception error)
    {
        int status = error is WinesapException known ? known.Status : Native.WINESAP_CALLBACK_ERROR;
        fixed (byte* message = Encoding.UTF8.GetBytes(error.Message + '\0'))
        {
            Native.winesap_fail(status, message);
        }
        waiting = (ExceptionDispatchInfo.Capture(error), LastMessage());
        return status;
    }

    private static string LastMessage() => Results.Read(Native.winesap_last_error());

    private static void Throw(int status)
    {
        string message = LastMessage();
        var parked = waiting;
        waiting = null;
        // The library may have recovered from the callback's failure, and then failed otherwise.
        if (status == Native.WINESAP_CALLBACK_ERROR || parked?.Message == message) parked?.Thrown.Throw();
        throw status switch
        {
            Native.WINESAP_USAGE_ERROR => new UsageException(message),
            Native.WINESAP_SHAPE_ERROR => new ShapeException(message),
            Native.WINESAP_TYPE_ERROR => new DTypeException(message),
            Native.WINESAP_INDEX_ERROR => new OutOfRangeException(message),
            Native.WINESAP_DATA_ERROR => new DataFileException(message),
            Native.WINESAP_DEVICE_ERROR => new DeviceException(message),
            Native.WINESAP_MEMORY_ERROR => new DeviceMemoryException(message),
            _ => new WinesapException(message),
        };
    }
}
