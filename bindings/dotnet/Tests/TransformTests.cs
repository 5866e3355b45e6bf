internal static class TransformTests
{
    public static void AGradientHasItsKnownValue()
    {
        Tensor x = tensor([1f, -2f, 3f]);
        static Tensor Cubes(Tensor[] inputs) => inputs[0].pow(3).sum();
        var (value, gradients) = value_and_grad(Cubes, x);
        Holds(value, 20);
        Holds(gradients[0], 3, 12, 27);
        Holds(grad(inputs => grad(Cubes, inputs)[0].sum(), x)[0], 6, -12, 18);
    }

    public static void ACompiledFunctionTracesOnceAndSurvivesACollection()
    {
        int traces = 0;
        using CompiledFunction square = compile(inputs =>
        {
            traces++;
            return [inputs[0] * inputs[0]];
        });
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Holds(square.call(tensor(3f))[0], 9);
        Holds(square.call(tensor(4f))[0], 16);
        That(traces == 1);
    }

    public static void ControlFlowAndCustomDerivativesCallBack()
    {
        Tensor x = tensor([1f, 2f, 3f]);
        Holds(cond(x.sum() > 9, () => [x], () => [-x])[0], -1, -2, -3);
        Holds(scan(state => [state[0] + state[1], state[0]], [tensor(0f)], [x]).outputs[0], 0, 1, 3);
        Holds(while_loop(state => state[0] < 10, state => [state[0] * 2], [tensor(1f)])[0], 16);
        Holds(grad(inputs => custom_vjp(inputs, [inputs[0].round()], back => [back[0] * 7])[0].sum(), x)[0], 7, 7, 7);
    }

    public static void ACallbacksExceptionReachesTheCallerItself()
    {
        var thrown = new FormatException("mine");
        Tensor x = ones(2, 3);
        That(Throws<FormatException>("mine", () => grad(outer => grad(_ => throw thrown, outer)[0], x)) == thrown);
        Throws<ShapeException>("matmul", () => grad(inputs => inputs[0].matmul(inputs[0]), x));
        Holds(grad(inputs => inputs[0].sum(), ones(1))[0], 1);
    }
}
