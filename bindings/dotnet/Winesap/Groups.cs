// The static classes whose members are all generated.
namespace Winesap;

public static partial class torch
{
    public static partial class nn
    {
        /// <summary>Layers, activations and losses as plain functions.</summary>
        public static partial class functional;

        /// <summary>Initializers, which assign to a parameter.</summary>
        public static partial class init;
    }

    /// <summary>Optimizers, and the clipping of gradients.</summary>
    public static partial class optim
    {
        /// <summary>Learning-rate schedules.</summary>
        public static partial class lr_scheduler;
    }

    /// <summary>Holds <see cref="data"/>, as in TorchSharp.</summary>
    public static partial class utils
    {
        /// <summary>Data sets, loaders and augmentation.</summary>
        public static partial class data;
    }

    /// <summary>Random numbers. A compiled function draws fresh ones on each call.</summary>
    public static partial class random;

    /// <summary>Files of named tensors.</summary>
    public static partial class safetensors;

    /// <summary>NumPy's files.</summary>
    public static partial class npy;
}
