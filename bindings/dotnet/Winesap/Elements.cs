namespace Winesap;

/// <summary>How .NET's numbers map to dtypes.</summary>
internal static class Elements
{
    private static readonly Dictionary<Type, ScalarType> Types = new()
    {
        [typeof(bool)] = ScalarType.Bool,
        [typeof(sbyte)] = ScalarType.Int8,
        [typeof(short)] = ScalarType.Int16,
        [typeof(int)] = ScalarType.Int32,
        [typeof(long)] = ScalarType.Int64,
        [typeof(byte)] = ScalarType.UInt8,
        [typeof(ushort)] = ScalarType.UInt16,
        [typeof(uint)] = ScalarType.UInt32,
        [typeof(ulong)] = ScalarType.UInt64,
        [typeof(Half)] = ScalarType.Float16,
        [typeof(float)] = ScalarType.Float32,
        [typeof(double)] = ScalarType.Float64,
    };

    internal static ScalarType TypeOf<T>() => Types.TryGetValue(typeof(T), out ScalarType dtype)
        ? dtype
        : throw new DTypeException($"no tensor holds {typeof(T).Name}; use bool, an integer, Half, float or double");

    internal static unsafe nuint SizeBytes<T>(ReadOnlySpan<T> elements) where T : unmanaged =>
        (nuint)elements.Length * (nuint)sizeof(T);
}
