namespace Winesap;

/// <summary>
/// Disposes of the tensors that this thread makes while it is the innermost scope. It must end on
/// the thread that began it, so do not <c>await</c> inside one.
/// </summary>
public sealed class DisposeScope : IDisposable
{
    [ThreadStatic] private static DisposeScope? innermost;

    private readonly HashSet<Tensor> tensors = [];
    private readonly DisposeScope? outer = Current;
    private bool ended;

    internal DisposeScope() => innermost = this;

    internal static DisposeScope? Current => innermost = FirstOpen(innermost);

    internal DisposeScope? Outer => FirstOpen(outer);

    /// <summary>How many tensors the scope would dispose of now.</summary>
    public int DisposablesCount
    {
        get { lock (tensors) return tensors.Count; }
    }

    /// <summary>Disposes of the scope's tensors.</summary>
    public void Dispose()
    {
        Tensor[] doomed;
        lock (tensors) doomed = [.. tensors];
        ended = true;
        foreach (Tensor tensor in doomed) tensor.Dispose();
    }

    // Under a lock, as another thread may dispose of a tensor that this one made.
    internal void Add(Tensor tensor)
    {
        lock (tensors) tensors.Add(tensor);
    }

    internal void Remove(Tensor tensor)
    {
        lock (tensors) tensors.Remove(tensor);
    }

    // Scopes may end in any order.
    private static DisposeScope? FirstOpen(DisposeScope? scope)
    {
        while (scope is { ended: true }) scope = scope.outer;
        return scope;
    }
}

public static partial class torch
{
    /// <summary>Begins a scope that disposes of each tensor that is made in it.</summary>
    public static DisposeScope NewDisposeScope() => new();
}
