using System.Runtime.InteropServices;

namespace Winesap;

/// <summary>Tensors, devices and ops, under the name that TorchSharp has for them.</summary>
public static unsafe partial class torch
{
    /// <summary>The release of the native library, such as "0.1.0".</summary>
    public static string __version__ => Results.Read(Native.winesap_version());

    /// <summary>The dtype of that name.</summary>
    public const ScalarType @bool = ScalarType.Bool, int8 = ScalarType.Int8, int16 = ScalarType.Int16,
        int32 = ScalarType.Int32, int64 = ScalarType.Int64, uint8 = ScalarType.UInt8,
        float16 = ScalarType.Float16, bfloat16 = ScalarType.BFloat16, float32 = ScalarType.Float32,
        float64 = ScalarType.Float64;

    /// <summary>Copies row-major elements to the default device. With no shape, they are a vector.</summary>
    public static Tensor tensor<T>(ReadOnlySpan<T> elements, long[]? shape = null) where T : unmanaged
    {
        shape ??= [elements.Length];
        using var call = Call.Begin();
        nint made;
        fixed (T* start = elements)
        {
            Errors.Check(Native.winesap_tensor_new(start, Elements.SizeBytes(elements),
                call.Copy(shape), (nuint)shape.Length, (int)Elements.TypeOf<T>(), &made));
        }
        return new Tensor(made);
    }

    /// <summary>Copies row-major elements to the default device. With no shape, they are a vector.</summary>
    public static Tensor tensor<T>(T[] elements, long[]? shape = null) where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(elements);
        return tensor(new ReadOnlySpan<T>(elements), shape);
    }

    /// <summary>Copies a matrix to the default device.</summary>
    public static Tensor tensor<T>(T[,] rows) where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(rows);
        ReadOnlySpan<T> elements = rows.Length == 0 ? [] : MemoryMarshal.CreateSpan(ref rows[0, 0], rows.Length);
        return tensor(elements, [rows.GetLength(0), rows.GetLength(1)]);
    }

    /// <summary>A tensor with no axes, on the default device.</summary>
    public static Tensor tensor<T>(T value) where T : unmanaged => tensor(new ReadOnlySpan<T>(in value), []);

    /// <summary>float32 values from 0 up to 1.</summary>
    public static Tensor rand(params long[] shape) => random.uniform(shape);

    /// <summary>Standard normal float32 values.</summary>
    public static Tensor randn(params long[] shape) => random.normal(shape);

    /// <summary>int32 values from <c>low</c> up to, and not including, <c>high</c>.</summary>
    public static Tensor randint(long low, long high, long[] shape) => random.randint(shape, low, high);

    /// <summary>Restarts the default generators of all devices.</summary>
    public static void manual_seed(long seed) => random.manual_seed(unchecked((ulong)seed));
}
