using System.Collections;

namespace Winesap;

/// <summary>The batches of a data set. Each holds the inputs, and then the targets if there are any.</summary>
public sealed partial class DataLoader : NativeObject, IEnumerable<Tensor[]>
{
    internal unsafe DataLoader(nint pointer) : base(pointer, &Native.winesap_loader_free) { }

    /// <summary>Begins a new pass. Each batch is disposed of when the next one is asked for.</summary>
    public IEnumerator<Tensor[]> GetEnumerator()
    {
        restart();
        while (next_batch() is { Length: > 0 } batch)
        {
            try
            {
                yield return batch;
            }
            finally
            {
                foreach (Tensor tensor in batch) tensor.Dispose();
            }
        }
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();
}
