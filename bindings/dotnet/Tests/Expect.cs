using System.Runtime.CompilerServices;

internal static class Expect
{
    internal static void That(bool holds, [CallerArgumentExpression(nameof(holds))] string text = "")
    {
        if (!holds) throw new Exception($"expected {text}");
    }

    internal static void Holds(Tensor tensor, params float[] expected)
    {
        float[] actual = tensor.data<float>();
        That(actual.Length == expected.Length && actual.Zip(expected).All(pair => Math.Abs(pair.First - pair.Second) <= 1e-5),
            $"[{string.Join(", ", expected)}], and got [{string.Join(", ", actual)}]");
    }

    internal static void HasShape(Tensor tensor, params long[] expected) =>
        That(tensor.shape.SequenceEqual(expected), $"the shape [{string.Join(", ", expected)}], and got {tensor}");

    internal static T Throws<T>(string words, Action action) where T : Exception
    {
        try
        {
            action();
        }
        catch (T error) when (error.GetType() == typeof(T) && error.Message.Contains(words))
        {
            return error;
        }
        throw new Exception($"expected {typeof(T).Name}");
    }
}
