internal static class TensorTests
{
    public static void EachListedDeviceCanBeChosen()
    {
        That(devices().Any(info => info.Kind == DeviceKind.Cpu));
        Device before = default_device();
        foreach (DeviceInfo info in devices())
        {
            Tensor x;
            using (NewDeviceScope(device(info.Id))) x = tensor([1f, 2f]);
            That(default_device() == before);
            That((x * 2).device.Info.Id == info.Id && x.cpu().device == CPU);
            Holds(x * 2, 2, 4);
        }
        Throws<UsageException>("abacus", () => device("abacus"));
    }

    public static void SpansGoInAndOut()
    {
        ReadOnlySpan<int> elements = [1, 2, 3, 4, 5, 6];
        Tensor x = tensor(elements[..4], [2, 2]);
        Span<double> read = stackalloc double[4];
        x.t().CopyTo(read);
        That(x.dtype == int32 && read.SequenceEqual([1, 3, 2, 4]));
        That(tensor(long.MaxValue).item<long>() == long.MaxValue);
        That(tensor([(Half)1.5]).ToSingle() == 1.5f);
        Holds(tensor(new float[,] { { 1, 2 }, { 3, 4 } })[-1], 3, 4);
        Throws<ShapeException>("bytes", () => x.CopyTo<int>(new int[3]));
        Throws<DTypeException>("Decimal", () => tensor(1m));
    }

    public static void OperatorsTakeTensorsAndNumbers()
    {
        Tensor x = tensor([1f, 2f, 4f]);
        Holds(1 - x * x / 2 + -x, -0.5f, -3, -11);
        Holds(8 / x % 3, 2, 1, 2);
        That(((x > 1) & (3.5 >= x)).data<bool>().SequenceEqual([false, true, false]));
        That((arange(3) + 1).dtype == int32 && (arange(3) + 0.5).dtype == float32);
    }

    public static void OpsHaveDefaultsAndTorchSharpsNames()
    {
        Tensor x = arange(6, float32).view(2, 3);
        Holds(x.sum(), 15);
        Holds(x.sum(1), 3, 12);
        HasShape(x.mean([0, 1], keepdim: true), 1, 1);
        HasShape(cat([x, x], dim: 1).unsqueeze(0).transpose(0, -1), 6, 2, 1);
        Holds(x.pad([0, 0, 1, 0], value: 9)[0], 9, 0, 1, 2);
        Holds(einsum("ij,ij->i", x, x), 5, 50);
        Holds(x.topk(1).indices, 2, 2);
        HasShape(functional.conv2d(ones(1, 1, 5, 5), ones(2, 1, 3, 3), stride: (2, 1), padding: 1), 1, 2, 3, 5);
        HasShape(functional.max_pool2d(ones(1, 1, 6, 6), 2), 1, 1, 3, 3);
        Holds(functional.cross_entropy(zeros(2, 4), tensor([1, -100]), ignore_index: -100), MathF.Log(4));
        using (autocast(bfloat16)) That(x.matmul(x.t()).dtype == bfloat16);
    }

    public static void FailuresAreExceptionsOfTheirKind()
    {
        That(Throws<ShapeException>("matmul", () => ones(2, 3).matmul(ones(4, 5))).Message.Contains("[2, 3]"));
        Throws<DTypeException>("float32", () => bitwise_invert(ones(1)));
        Throws<OutOfRangeException>("range", () => ones(2).take(tensor([5])).ToSingle());
        Throws<DataFileException>("missing.npy", () => npy.load("missing.npy"));
        Throws<ArgumentNullException>("x", () => exp(null!));
    }

    public static void AScopeDisposesOfAllButWhatIsMovedOut()
    {
        Tensor inside, moved;
        using (DisposeScope scope = NewDisposeScope())
        {
            inside = ones(2);
            moved = (inside + 1).MoveToOuterDisposeScope();
            That(scope.DisposablesCount == 1);
        }
        That(inside.IsInvalid);
        Holds(moved, 2, 2);
        Throws<ObjectDisposedException>("MoveToOuterDisposeScope", () => inside.exp());
    }

    public static void ThreadsShareTensors()
    {
        Tensor x = arange(4, float32);
        Parallel.For(0, 100, at =>
        {
            using DisposeScope scope = NewDisposeScope();
            Holds((x + at).sum(), 6 + 4 * at);
        });
    }
}
