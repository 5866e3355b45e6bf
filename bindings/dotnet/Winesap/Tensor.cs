namespace Winesap;

/// <summary>An immutable array on a device. The work behind it runs when it is read.</summary>
public sealed unsafe partial class Tensor : NativeObject
{
    private DisposeScope? scope;

    internal Tensor(nint pointer) : base(pointer, &Native.winesap_tensor_free) =>
        MoveTo(DisposeScope.Current);

    /// <summary>The length of each axis.</summary>
    public long[] shape
    {
        get
        {
            using var call = Call.Begin();
            long* lengths;
            nuint count;
            Errors.Check(Native.winesap_tensor_shape(call.Hold(this), &lengths, &count));
            return new Span<long>(lengths, (int)count).ToArray();
        }
    }

    /// <summary>The number of axes.</summary>
    public long ndim => shape.Length;

    /// <summary>The number of elements.</summary>
    public long numel() => shape.Aggregate(1L, (count, length) => count * length);

    /// <summary>The length of one axis. A negative one counts from the end.</summary>
    public long size(long dim) => shape[Axis(dim)];

    /// <summary>The part at one position of the first axis. A negative one counts from the end.</summary>
    public Tensor this[long position]
    {
        get
        {
            long length = size(0);
            ArgumentOutOfRangeException.ThrowIfLessThan(position, -length);
            ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(position, length);
            long start = position < 0 ? position + length : position;
            using Tensor row = slice(0, start, start + 1);
            return row.squeeze(0);
        }
    }

    /// <summary>Swaps two axes.</summary>
    public Tensor transpose(long dim0, long dim1)
    {
        long[] order = [.. Enumerable.Range(0, (int)ndim).Select(axis => (long)axis)];
        (order[Axis(dim0)], order[Axis(dim1)]) = (Axis(dim1), Axis(dim0));
        return permute_dims(order);
    }

    /// <summary>Converts the elements.</summary>
    public Tensor to(ScalarType dtype) => astype(dtype);

    /// <summary>This tensor, or a copy of it, on the CPU.</summary>
    public Tensor cpu() => to(torch.CPU);

    /// <summary>Runs the pending work, waits, and copies all the row-major elements, converted.</summary>
    public void CopyTo<T>(Span<T> destination) where T : unmanaged
    {
        using var call = Call.Begin();
        fixed (T* start = destination)
        {
            Errors.Check(Native.winesap_tensor_read(
                call.Hold(this), (int)Elements.TypeOf<T>(), start, Elements.SizeBytes<T>(destination)));
        }
    }

    /// <summary>Runs the pending work, waits, and reads the row-major elements, converted.</summary>
    public T[] data<T>() where T : unmanaged
    {
        var elements = new T[numel()];
        CopyTo<T>(elements);
        return elements;
    }

    /// <summary>Runs the pending work, waits, and reads the only element, converted.</summary>
    public T item<T>() where T : unmanaged =>
        numel() == 1 ? data<T>()[0] : throw new ShapeException($"item: {this} does not have one element; use data");

    /// <summary>Reads the only element as a float.</summary>
    public float ToSingle() => item<float>();

    /// <summary>Lets the tensor outlive the dispose scope that holds it.</summary>
    public Tensor MoveToOuterDisposeScope() => MoveTo(scope?.Outer);

    /// <summary>Takes the tensor out of all dispose scopes.</summary>
    public Tensor DetachFromDisposeScope() => MoveTo(null);

    /// <summary>The dtype, the shape and the device. It reads nothing.</summary>
    public override string ToString() =>
        IsInvalid ? "a disposed tensor" : $"{dtype}[{string.Join(", ", shape)}] on {device}";

    /// <inheritdoc/>
    protected override void Dispose(bool disposing)
    {
        MoveTo(null);
        base.Dispose(disposing);
    }

    internal static Tensor Clone(nint borrowed)
    {
        nint copy;
        Errors.Check(Native.winesap_tensor_clone(borrowed, &copy));
        return new Tensor(copy);
    }

    private Tensor MoveTo(DisposeScope? next)
    {
        scope?.Remove(this);
        scope = next;
        next?.Add(this);
        return this;
    }

    private long Axis(long dim)
    {
        long rank = ndim;
        if (dim < -rank || dim >= rank) throw new ShapeException($"{this} has no axis {dim}");
        return dim < 0 ? dim + rank : dim;
    }
}
