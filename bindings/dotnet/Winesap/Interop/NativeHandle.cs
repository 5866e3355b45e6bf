using System.Runtime.InteropServices;

namespace Winesap;

/// <summary>Owns a handle of the C ABI, which no call in progress can lose.</summary>
internal sealed unsafe class NativeHandle : SafeHandle
{
    private readonly delegate*<nint, void> free;

    internal NativeHandle(nint pointer, delegate*<nint, void> free) : base(0, ownsHandle: true)
    {
        this.free = free;
        SetHandle(pointer);
    }

    public override bool IsInvalid => handle == 0;

    protected override bool ReleaseHandle()
    {
        free(handle);
        return true;
    }
}
