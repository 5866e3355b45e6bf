// Trains a small convolutional network on Fashion-MNIST, on the best device that there is.
using Winesap;
using static Winesap.torch;
using static Winesap.torch.nn;
using static Winesap.torch.nn.functional;

var (images, tests, _) = utils.data.load_images("fashion-mnist");
using var model = Sequential(
    Conv2d(1, 32, 3), ReLU(), MaxPool2d(2),
    Conv2d(32, 64, 3), ReLU(), MaxPool2d(2),
    Conv2d(64, 64, 3), ReLU(), Flatten(),
    Linear(64 * 3 * 3, 64), ReLU(), Linear(64, 10));
using var loader = utils.data.DataLoader(images, batch_size: 32);
using var optimizer = optim.Adam(model.parameters());
using var schedule = optim.lr_scheduler.OneCycleLR(optimizer, max_lr: 3e-3, total_steps: loader.Count);
using var step = train.compile_step(
    optimizer, batch => cross_entropy(model.forward(batch[0]), batch[1]), scheduler: schedule);

foreach (Tensor[] batch in loader)
{
    using var scope = NewDisposeScope();
    step.call(batch);
}

var (_, accuracy) = train.evaluate(model, (logits, labels) => cross_entropy(logits, labels), tests);
Console.WriteLine($"on {default_device()}: test accuracy {accuracy:F4}");
model.save("cnn.safetensors");
npy.save("logits.npy", train.predict(model, tests));
