using System.Collections;

namespace Winesap;

/// <summary>Applies its layers in order.</summary>
public sealed class Sequential : Module<Tensor, Tensor>
{
    private readonly List<Module<Tensor, Tensor>> layers = [];

    internal Sequential() : base(nameof(Sequential)) { }

    /// <summary>The number of layers.</summary>
    public int Count => layers.Count;

    /// <summary>One of the layers.</summary>
    public Module<Tensor, Tensor> this[int position] => layers[position];

    /// <summary>Adds a last layer, which is named by its position.</summary>
    public Sequential append(Module<Tensor, Tensor> layer) => append($"{Count}", layer);

    /// <summary>Adds a last layer.</summary>
    public Sequential append(string name, Module<Tensor, Tensor> layer)
    {
        layers.Add(register_module(name, layer));
        return this;
    }

    /// <inheritdoc/>
    public override Tensor forward(Tensor input) => layers.Aggregate(input, (value, layer) => layer.forward(value));
}

/// <summary>Modules that are named by their positions.</summary>
public sealed class ModuleList<T>() : Module(nameof(ModuleList<>)), IReadOnlyList<T> where T : Module
{
    private readonly List<T> modules = [];

    /// <inheritdoc/>
    public int Count => modules.Count;

    /// <inheritdoc/>
    public T this[int index] => modules[index];

    /// <summary>Adds a last module.</summary>
    public void Add(T module) => modules.Add(register_module($"{Count}", module));

    /// <inheritdoc/>
    public IEnumerator<T> GetEnumerator() => modules.GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();
}

public static partial class torch
{
    /// <summary>Layers.</summary>
    public static partial class nn
    {
        /// <summary>An empty sequence, to append layers to.</summary>
        public static Sequential Sequential() => new();

        /// <summary>Applies layers in order. They are named "0", "1" and so on.</summary>
        public static Sequential Sequential(params Module<Tensor, Tensor>[] layers) =>
            layers.Aggregate(new Sequential(), (sequence, layer) => sequence.append(layer));

        /// <summary>Applies named layers in order.</summary>
        public static Sequential Sequential(params (string name, Module<Tensor, Tensor> layer)[] layers) =>
            layers.Aggregate(new Sequential(), (sequence, next) => sequence.append(next.name, next.layer));

        /// <summary>Modules that are named "0", "1" and so on.</summary>
        public static ModuleList<T> ModuleList<T>(params T[] modules) where T : Module => [.. modules];
    }
}
