namespace Winesap;

public static partial class torch
{
    /// <summary>Puts this thread's new tensors and modules on a device, until the result is disposed.</summary>
    public static IDisposable NewDeviceScope(Device device) =>
        new ThreadSetting(Native.winesap_push_device(Device.Require(device)), Native.winesap_pop_device);

    /// <summary>Computes this thread's matmuls and convolutions in a dtype, until the result is disposed.</summary>
    public static IDisposable autocast(ScalarType dtype) =>
        new ThreadSetting(Native.winesap_push_autocast((int)dtype), Native.winesap_pop_autocast);
}

/// <summary>Pops a setting that has been pushed.</summary>
internal sealed class ThreadSetting : IDisposable
{
    private readonly int thread = Environment.CurrentManagedThreadId;
    private Func<int>? pop;

    internal ThreadSetting(int pushStatus, Func<int> pop)
    {
        Errors.Check(pushStatus);
        this.pop = pop;
    }

    public void Dispose()
    {
        if (pop is null) return;
        if (thread != Environment.CurrentManagedThreadId)
        {
            throw new UsageException("this scope must end on the thread that began it; do not await inside it");
        }
        Errors.Check(pop());
        pop = null;
    }
}
