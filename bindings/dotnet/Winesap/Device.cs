namespace Winesap;

/// <summary>What is known of a device.</summary>
/// <param name="Id">What <see cref="torch.device"/> takes, such as "vulkan:0".</param>
/// <param name="Name">The maker's name for the chip.</param>
/// <param name="Kind">What sort of hardware it is.</param>
/// <param name="MemoryBytes">The size of its memory.</param>
/// <param name="Driver">The driver and its version, or the CPU's instruction set and threads.</param>
public sealed record DeviceInfo(string Id, string Name, DeviceKind Kind, ulong MemoryBytes, string Driver)
{
    internal static unsafe DeviceInfo From(winesap_device_info info) => new(
        Results.Read(info.id), Results.Read(info.name), (DeviceKind)info.kind, info.memory_bytes,
        Results.Read(info.driver));
}

/// <summary>An open device, which lasts as long as the process.</summary>
public sealed unsafe record Device
{
    internal Device(nint pointer) => Pointer = pointer;

    internal nint Pointer { get; }

    /// <summary>Its name, kind and memory.</summary>
    public DeviceInfo Info
    {
        get
        {
            winesap_device_info info;
            Errors.Check(Native.winesap_device_info_of(Pointer, &info));
            return DeviceInfo.From(info);
        }
    }

    /// <summary>The id, such as "vulkan:0".</summary>
    public override string ToString() => Info.Id;

    internal static nint Require(Device device) =>
        (device ?? throw new ArgumentNullException(nameof(device))).Pointer;
}

public static unsafe partial class torch
{
    /// <summary>The one device that every machine has.</summary>
    public static Device CPU => device("cpu");

    /// <summary>Every device that can run work here.</summary>
    public static DeviceInfo[] devices()
    {
        nuint count;
        Errors.Check(Native.winesap_device_count(&count));
        var all = new DeviceInfo[count];
        for (nuint at = 0; at < count; at++)
        {
            winesap_device_info info;
            Errors.Check(Native.winesap_device_info_at(at, &info));
            all[at] = DeviceInfo.From(info);
        }
        return all;
    }
}
