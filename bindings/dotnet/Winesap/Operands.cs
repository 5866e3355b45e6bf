namespace Winesap;

/// <summary>One number, held without loss.</summary>
public readonly struct Scalar
{
    private readonly winesap_scalar number;

    private Scalar(ScalarType dtype, long integer, double real = 0) =>
        number = new() { dtype = (int)dtype, integer = integer, real = real };

    /// <summary>A truth value.</summary>
    public static implicit operator Scalar(bool value) => new(ScalarType.Bool, value ? 1 : 0);

    /// <summary>An integer.</summary>
    public static implicit operator Scalar(long value) => new(ScalarType.Int64, value);

    /// <summary>A real number.</summary>
    public static implicit operator Scalar(double value) => new(ScalarType.Float64, 0, value);

    internal winesap_scalar ToNative() => number;
}

/// <summary>
/// A tensor or a number. A number takes the dtype of the tensor beside it, except that a real number
/// makes an integer tensor float32.
/// </summary>
public readonly struct Operand
{
    private readonly Tensor? tensor;
    private readonly Scalar number;

    private Operand(Tensor? tensor, Scalar number) => (this.tensor, this.number) = (tensor, number);

    /// <summary>A tensor.</summary>
    public static implicit operator Operand(Tensor tensor) =>
        new(tensor ?? throw new ArgumentNullException(nameof(tensor)), default);

    /// <summary>The present value of a parameter.</summary>
    public static implicit operator Operand(Parameter parameter) => (Tensor)parameter;

    /// <summary>A number.</summary>
    public static implicit operator Operand(Scalar number) => new(null, number);

    /// <summary>A truth value.</summary>
    public static implicit operator Operand(bool value) => new(null, value);

    /// <summary>An integer.</summary>
    public static implicit operator Operand(long value) => new(null, value);

    /// <summary>A real number.</summary>
    public static implicit operator Operand(double value) => new(null, value);

    internal winesap_operand ToNative(Call call) =>
        new() { tensor = call.HoldIfGiven(tensor), number = number.ToNative() };
}

/// <summary>A height and a width.</summary>
public readonly record struct Size2d(long Height, long Width)
{
    /// <summary>One number stands for both.</summary>
    public static implicit operator Size2d(long both) => new(both, both);

    /// <summary>The height comes first.</summary>
    public static implicit operator Size2d((long Height, long Width) size) => new(size.Height, size.Width);

    internal winesap_size2d ToNative() => new() { height = Height, width = Width };
}
