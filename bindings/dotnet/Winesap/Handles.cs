// The classes whose members are all generated.
namespace Winesap;

/// <summary>A seed and a count of draws.</summary>
public sealed unsafe partial class Generator : NativeObject
{
    internal Generator(nint pointer) : base(pointer, &Native.winesap_generator_free) { }
}

/// <summary>A function that is traced once for each set of argument shapes, and then replayed.</summary>
public sealed unsafe partial class CompiledFunction : NativeObject
{
    internal CompiledFunction(nint pointer) : base(pointer, &Native.winesap_compiled_free) { }
}

/// <summary>The rule and the state that update parameters from their gradients.</summary>
public sealed unsafe partial class Optimizer : NativeObject
{
    internal Optimizer(nint pointer) : base(pointer, &Native.winesap_optimizer_free) { }
}

/// <summary>Sets an optimizer's learning rate from a count of steps.</summary>
public sealed unsafe partial class LRScheduler : NativeObject
{
    internal LRScheduler(nint pointer) : base(pointer, &Native.winesap_scheduler_free) { }
}

/// <summary>Lowers an optimizer's learning rate when a metric stalls.</summary>
public sealed unsafe partial class PlateauScheduler : NativeObject
{
    internal PlateauScheduler(nint pointer) : base(pointer, &Native.winesap_plateau_free) { }
}

/// <summary>Samples, and the transforms that a batch of them goes through.</summary>
public sealed unsafe partial class Dataset : NativeObject
{
    internal Dataset(nint pointer) : base(pointer, &Native.winesap_dataset_free) { }
}

/// <summary>An RNN, an LSTM or a GRU.</summary>
public sealed partial class Recurrent : Module
{
    internal Recurrent(nint pointer) : base(pointer) { }
}

/// <summary>Attention with its projections.</summary>
public sealed partial class MultiheadAttention : Module
{
    internal MultiheadAttention(nint pointer) : base(pointer) { }
}

/// <summary>Self-attention and a feed-forward network.</summary>
public sealed partial class TransformerEncoderLayer : Module
{
    internal TransformerEncoderLayer(nint pointer) : base(pointer) { }
}

/// <summary>Self-attention, attention to a memory, and a feed-forward network.</summary>
public sealed partial class TransformerDecoderLayer : Module
{
    internal TransformerDecoderLayer(nint pointer) : base(pointer) { }
}
