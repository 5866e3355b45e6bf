// The C# contender of compare_steps.py, which describes the protocol.
using System.Diagnostics;
using Winesap;
using static Winesap.torch;
using static Winesap.torch.nn;

long hidden = long.Parse(args[0]);
using var model = Sequential(Linear(784, hidden), ReLU(), Linear(hidden, 10));
using var adam = optim.Adam(model.parameters());
using var step = train.compile_step(adam, batch => functional.cross_entropy(model.forward(batch[0]), batch[1]));
Tensor inputs = rand(32, 784), labels = randint(0, 10, [32]);

while (Console.ReadLine() is string line)
{
    int steps = int.Parse(line);
    var watch = Stopwatch.StartNew();
    for (int at = 0; at < steps; at++)
    {
        using var scope = NewDisposeScope();
        step.call(inputs, labels);
    }
    synchronize();
    Console.WriteLine(watch.Elapsed.TotalSeconds);
}
