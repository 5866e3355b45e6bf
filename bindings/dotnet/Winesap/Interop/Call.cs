using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Winesap;

/// <summary>
/// Keeps the arguments of one native call alive and in place. Calls nest through callbacks, so each
/// takes the top of this thread's stacks.
/// </summary>
internal readonly unsafe ref struct Call
{
    private sealed class Stacks
    {
        internal readonly Stack<SafeHandle> Handles = new();
        internal readonly Stack<nint> Blocks = new();
    }

    [ThreadStatic] private static Stacks? current;

    private readonly Stacks stacks;
    private readonly int earlierHandles;
    private readonly int earlierBlocks;

    private Call(Stacks stacks)
    {
        this.stacks = stacks;
        earlierHandles = stacks.Handles.Count;
        earlierBlocks = stacks.Blocks.Count;
    }

    internal static Call Begin() => new(current ??= new Stacks());

    public void Dispose()
    {
        while (stacks.Handles.Count > earlierHandles) stacks.Handles.Pop().DangerousRelease();
        while (stacks.Blocks.Count > earlierBlocks) NativeMemory.Free((void*)stacks.Blocks.Pop());
    }

    internal nint Hold(NativeObject value, [CallerArgumentExpression(nameof(value))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(value, name);
        if (value.IsInvalid)
        {
            throw new ObjectDisposedException(value.GetType().Name,
                "It has been disposed. To keep a tensor beyond its dispose scope, call MoveToOuterDisposeScope.");
        }
        return AddReference(value.Handle);
    }

    internal nint HoldIfGiven(NativeObject? value) => value is null ? 0 : Hold(value);

    internal nint* HoldAll(NativeObject[] values, [CallerArgumentExpression(nameof(values))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(values, name);
        nint* pointers = Allocate<nint>(values.Length);
        for (int at = 0; at < values.Length; at++) pointers[at] = Hold(values[at], name);
        return pointers;
    }

    /// <summary>Holds a handle that is freed when the call ends.</summary>
    internal nint Own(SafeHandle handle)
    {
        using (handle) return AddReference(handle);
    }

    internal T* Copy<T>(T[] values, [CallerArgumentExpression(nameof(values))] string name = "")
        where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(values, name);
        T* copy = Allocate<T>(values.Length);
        values.CopyTo(new Span<T>(copy, values.Length));
        return copy;
    }

    internal T* CopyIfGiven<T>(T? value) where T : unmanaged => value is T given ? Copy([given]) : null;

    internal byte* Copy(string text, [CallerArgumentExpression(nameof(text))] string name = "")
    {
        ArgumentNullException.ThrowIfNull(text, name);
        if (text.Contains('\0')) throw new ArgumentException("The text cannot hold a NUL.", name);
        return Copy(Encoding.UTF8.GetBytes(text + '\0'));
    }

    internal byte** CopyNames(IReadOnlyDictionary<string, Tensor> state)
    {
        ArgumentNullException.ThrowIfNull(state);
        string[] names = [.. state.Keys];
        var pointers = (byte**)Allocate<nint>(names.Length);
        for (int at = 0; at < names.Length; at++) pointers[at] = Copy(names[at], nameof(state));
        return pointers;
    }

    private nint AddReference(SafeHandle handle)
    {
        bool added = false;
        handle.DangerousAddRef(ref added);
        stacks.Handles.Push(handle);
        return handle.DangerousGetHandle();
    }

    private T* Allocate<T>(int count) where T : unmanaged
    {
        void* block = NativeMemory.Alloc((nuint)count, (nuint)sizeof(T));
        stacks.Blocks.Push((nint)block);
        return (T*)block;
    }
}
