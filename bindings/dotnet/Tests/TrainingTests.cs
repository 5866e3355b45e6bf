internal static class TrainingTests
{
    private sealed class Scaled : Module<Tensor, Tensor>
    {
        private readonly Layer inner = Linear(3, 2);
        private readonly Parameter calls;

        public Scaled() : base(nameof(Scaled))
        {
            calls = register_buffer("calls", zeros([]));
            RegisterComponents();
        }

        public Parameter Gain { get; } = Parameter(ones(2));

        public override Tensor forward(Tensor input)
        {
            if (training) calls.assign(calls.value() + 1);
            return inner.forward(input) * Gain;
        }
    }

    public static void ACustomModuleIsTrainedSavedAndLoaded()
    {
        using Sequential model = Sequential(("body", new Scaled()), ("last", Identity()));
        That(model.named_parameters().Select(entry => entry.name)
            .SequenceEqual(["body.Gain", "body.inner.weight", "body.inner.bias"]));
        using Optimizer optimizer = optim.Adam(model.parameters(), lr: 0.05);
        using CompiledFunction step = train.compile_step(
            optimizer, batch => functional.cross_entropy(model.forward(batch[0]), batch[1]));
        using Dataset samples = utils.data.TensorDataset(arange(3).one_hot(3), tensor([1, 0, 1]));
        using DataLoader loader = utils.data.DataLoader(samples, 2);
        for (int epoch = 0; epoch < 50; epoch++)
        {
            foreach (Tensor[] batch in loader) step.call(batch);
        }
        That(train.evaluate(model, (output, labels) => functional.cross_entropy(output, labels), samples).accuracy == 1);
        Holds(model.state_dict()["body.calls"], 100);

        model.save("custom.safetensors");
        using Sequential other = Sequential(("body", new Scaled()));
        other.load_state_dict(safetensors.load("custom.safetensors"));
        Holds(train.predict(other, samples), train.predict(model, samples).data<float>());
        Throws<UsageException>("is missing", () => Linear(3, 2).load("custom.safetensors"));
    }

    public static void AStepFollowsTheRuleAndTheSchedule()
    {
        using Layer layer = Linear(1, 1, bias: false);
        init.constant_(layer.weight!, 3);
        using Optimizer optimizer = optim.SGD(layer.parameters(), lr: 0.1);
        using LRScheduler schedule = optim.lr_scheduler.StepLR(optimizer, 1, gamma: 0.5);
        Holds(optimizer.step(() => layer.forward(ones(1, 1)).square().sum()), 9);
        schedule.step();
        Holds(layer.weight!, 2.4f);
        Holds(optimizer.lr(), 0.05f);
    }

    public static void LayersOfSequencesTakeSeveralInputs()
    {
        Tensor x = randn(5, 2, 4);
        using Recurrent lstm = LSTM(4, 3);
        var (output, state) = lstm.forward(x, []);
        Tensor[] weights = [.. lstm.parameters().Select(parameter => parameter.value())];
        Holds(functional.rnn(RnnMode.LSTM, x, [], weights).output, output.data<float>());
        That(state.Length == 2);
        using ModuleList<TransformerEncoderLayer> blocks =
            ModuleList(TransformerEncoderLayer(4, 2, dim_feedforward: 8, activation: "gelu"));
        HasShape(blocks[0].forward(x, is_causal: true), 5, 2, 4);
        That(blocks.get_parameter("0.linear1.weight") is not null);
    }

    public static void MemoryStaysFlatOver10000Steps()
    {
        using var model = new Scaled();
        using Optimizer optimizer = optim.SGD(model.parameters(), lr: 0.01);
        using CompiledFunction step = train.compile_step(
            optimizer, batch => functional.mse_loss(model.forward(batch[0]), batch[1]));

        void TakeSteps(int count)
        {
            for (int at = 0; at < count; at++)
            {
                using DisposeScope scope = NewDisposeScope();
                Tensor x = ones(4, 3), y = ones(4, 2);
                That(float.IsFinite(step.call(x, y)[0].ToSingle()));
                optimizer.step(() => functional.mse_loss(model.forward(x), y)).ToSingle();
            }
        }

        TakeSteps(1000);
        var before = Settle();
        TakeSteps(10_000);
        // Before any collection, so that the scopes must have done the work.
        That(memory_stats().current_bytes == before.device);
        var after = Settle();
        That(after.managed - before.managed < 64 << 10, $"no managed growth from {before} to {after}");
        That(after.process - before.process < 4 << 20, $"no growth of the process from {before} to {after}");
    }

    private static (ulong device, long managed, long process) Settle()
    {
        long managed = GC.GetTotalMemory(forceFullCollection: true);
        GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        return (memory_stats().current_bytes, managed, Environment.WorkingSet);
    }
}
