namespace Winesap;

/// <summary>
/// Owns native state through a <see cref="System.Runtime.InteropServices.SafeHandle"/>. Disposing
/// of it never harms what was made from it.
/// </summary>
public abstract class NativeObject : IDisposable
{
    private protected unsafe NativeObject(nint pointer, delegate*<nint, void> free) =>
        Handle = new NativeHandle(pointer, free);

    internal NativeHandle Handle { get; }

    /// <summary>Whether the object has been disposed.</summary>
    public bool IsInvalid => Handle.IsClosed;

    /// <summary>Frees the native state now, and not at some later collection.</summary>
    public void Dispose()
    {
        Dispose(true);
        GC.SuppressFinalize(this);
    }

    /// <summary>Frees the native state, and whatever a derived class owns.</summary>
    protected virtual void Dispose(bool disposing) => Handle.Dispose();
}
