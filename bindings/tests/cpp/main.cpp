// The C++ twin of the examples in C, C# and Rust.
#include <iostream>
#include <winesap/winesap.hpp>

int main() {
  using namespace winesap;
  const data::ImageSplits images = data::load_images("fashion-mnist");
  const nn::Sequential model{nn::Conv2d(1, 32, 3),       nn::ReLU(), nn::MaxPool2d(2),
                             nn::Conv2d(32, 64, 3),      nn::ReLU(), nn::MaxPool2d(2),
                             nn::Conv2d(64, 64, 3),      nn::ReLU(), nn::Flatten(),
                             nn::Linear(64 * 3 * 3, 64), nn::ReLU(), nn::Linear(64, 10)};
  const optim::Adam adam(model.parameters());
  const optim::lr_scheduler::OneCycleLR schedule(adam, 3e-3, images.train.size() / 32);
  train::fit(model, adam, nn::CrossEntropyLoss(), images.train,
             {.batch_size = 32, .step = {.scheduler = schedule}});

  const train::Metrics metrics = train::evaluate(model, nn::CrossEntropyLoss(), images.test);
  std::cout << "test accuracy " << metrics.accuracy.value() << '\n';
  safetensors::save("cnn.safetensors", model.state_dict());
  npy::save("logits.npy", train::predict(model, images.test));
}
