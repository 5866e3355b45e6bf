// Trains a small network on Fashion-MNIST, on the best device that there is.
#include <iostream>
#include <winesap/winesap.hpp>

int main() {
  using namespace winesap;
  const data::ImageSplits images = data::load_images("fashion-mnist");
  const nn::Sequential model{nn::Flatten(), nn::Linear(28 * 28, 128), nn::ReLU(), nn::Dropout(0.1),
                             nn::Linear(128, 10)};
  const optim::Adam optimizer(model.parameters(), {.lr = 1e-3});

  const auto report = [](const train::Progress& end) {
    std::cout << "epoch " << end.epoch << ": loss " << end.train.loss << ", test accuracy "
              << end.validation->accuracy.value() << '\n';
  };
  train::fit(model, optimizer, nn::CrossEntropyLoss(), images.train,
             {.epochs = 2, .batch_size = 64, .validation = images.test, .on_epoch = report});

  safetensors::save("classifier.safetensors", model.state_dict());
  std::cout << "trained on " << default_device().id() << '\n';
}
