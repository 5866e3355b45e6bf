// The C++ contender of compare_steps.py, which describes the protocol.
#include <chrono>
#include <iostream>
#include <winesap/winesap.hpp>

int main(int count, char** arguments) {
  using namespace winesap;
  if (count != 2) return 2;
  const std::int64_t hidden = std::stoll(arguments[1]);
  const nn::Sequential model{nn::Linear(784, hidden), nn::ReLU(), nn::Linear(hidden, 10)};
  const optim::Adam adam(model.parameters());
  const CompiledFunction step = train::compile_step(adam, [&](const Tensors& batch) {
    return nn::functional::cross_entropy(model(batch[0]), batch[1]);
  });
  const Tensors batch{random::uniform({32, 784}), random::randint({32}, 0, 10)};

  for (int steps = 0; std::cin >> steps;) {
    const auto start = std::chrono::steady_clock::now();
    for (int at = 0; at < steps; ++at) step(batch);
    synchronize();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cout << taken.count() << '\n' << std::flush;
  }
}
