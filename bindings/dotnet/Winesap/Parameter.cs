namespace Winesap;

/// <summary>
/// A tensor that can be replaced: a weight, a running mean or a counter. Dispose scopes leave it alone.
/// </summary>
public sealed unsafe partial class Parameter : NativeObject
{
    /// <summary>A variable with the shape, the dtype and the device of its first value.</summary>
    public Parameter(Tensor initial) : this(Make(initial)) { }

    internal Parameter(nint pointer) : base(pointer, &Native.winesap_variable_free) { }

    /// <summary>The present value.</summary>
    public static implicit operator Tensor(Parameter parameter) =>
        (parameter ?? throw new ArgumentNullException(nameof(parameter))).value();

    private static nint Make(Tensor initial)
    {
        using var call = Call.Begin();
        nint made;
        Errors.Check(Native.winesap_variable_new(call.Hold(initial), &made));
        return made;
    }
}

public static partial class torch
{
    public static partial class nn
    {
        /// <summary>A variable with the shape, the dtype and the device of its first value.</summary>
        public static Parameter Parameter(Tensor initial) => new(initial);
    }
}
