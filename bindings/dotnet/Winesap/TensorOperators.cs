namespace Winesap;

// `==` compares references, as collections expect. `eq` compares elements.
public sealed partial class Tensor
{
    /// <inheritdoc cref="torch.negative"/>
    public static Tensor operator -(Tensor x) => torch.negative(x);

    /// <inheritdoc cref="torch.bitwise_invert"/>
    public static Tensor operator ~(Tensor x) => torch.bitwise_invert(x);

    /// <inheritdoc cref="torch.add"/>
    public static Tensor operator +(Tensor a, Operand b) => torch.add(a, b);
    /// <inheritdoc cref="torch.add"/>
    public static Tensor operator +(Scalar a, Tensor b) => torch.add(a, b);

    /// <inheritdoc cref="torch.subtract"/>
    public static Tensor operator -(Tensor a, Operand b) => torch.subtract(a, b);
    /// <inheritdoc cref="torch.subtract"/>
    public static Tensor operator -(Scalar a, Tensor b) => torch.subtract(a, b);

    /// <inheritdoc cref="torch.multiply"/>
    public static Tensor operator *(Tensor a, Operand b) => torch.multiply(a, b);
    /// <inheritdoc cref="torch.multiply"/>
    public static Tensor operator *(Scalar a, Tensor b) => torch.multiply(a, b);

    /// <inheritdoc cref="torch.divide"/>
    public static Tensor operator /(Tensor a, Operand b) => torch.divide(a, b);
    /// <inheritdoc cref="torch.divide"/>
    public static Tensor operator /(Scalar a, Tensor b) => torch.divide(a, b);

    /// <inheritdoc cref="torch.remainder"/>
    public static Tensor operator %(Tensor a, Operand b) => torch.remainder(a, b);
    /// <inheritdoc cref="torch.remainder"/>
    public static Tensor operator %(Scalar a, Tensor b) => torch.remainder(a, b);

    /// <inheritdoc cref="torch.bitwise_and"/>
    public static Tensor operator &(Tensor a, Operand b) => torch.bitwise_and(a, b);
    /// <inheritdoc cref="torch.bitwise_and"/>
    public static Tensor operator &(Scalar a, Tensor b) => torch.bitwise_and(a, b);

    /// <inheritdoc cref="torch.bitwise_or"/>
    public static Tensor operator |(Tensor a, Operand b) => torch.bitwise_or(a, b);
    /// <inheritdoc cref="torch.bitwise_or"/>
    public static Tensor operator |(Scalar a, Tensor b) => torch.bitwise_or(a, b);

    /// <inheritdoc cref="torch.bitwise_xor"/>
    public static Tensor operator ^(Tensor a, Operand b) => torch.bitwise_xor(a, b);
    /// <inheritdoc cref="torch.bitwise_xor"/>
    public static Tensor operator ^(Scalar a, Tensor b) => torch.bitwise_xor(a, b);

    /// <inheritdoc cref="torch.less"/>
    public static Tensor operator <(Tensor a, Operand b) => torch.less(a, b);
    /// <inheritdoc cref="torch.less"/>
    public static Tensor operator <(Scalar a, Tensor b) => torch.less(a, b);

    /// <inheritdoc cref="torch.less_equal"/>
    public static Tensor operator <=(Tensor a, Operand b) => torch.less_equal(a, b);
    /// <inheritdoc cref="torch.less_equal"/>
    public static Tensor operator <=(Scalar a, Tensor b) => torch.less_equal(a, b);

    /// <inheritdoc cref="torch.greater"/>
    public static Tensor operator >(Tensor a, Operand b) => torch.greater(a, b);
    /// <inheritdoc cref="torch.greater"/>
    public static Tensor operator >(Scalar a, Tensor b) => torch.greater(a, b);

    /// <inheritdoc cref="torch.greater_equal"/>
    public static Tensor operator >=(Tensor a, Operand b) => torch.greater_equal(a, b);
    /// <inheritdoc cref="torch.greater_equal"/>
    public static Tensor operator >=(Scalar a, Tensor b) => torch.greater_equal(a, b);
}
