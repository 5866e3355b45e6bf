#include "verify/training.hpp"

#include <cmath>

#include "support/text.hpp"
#include "verify/inputs.hpp"
#include "winesap/compile.hpp"
#include "winesap/nn/functional.hpp"
#include "winesap/ops.hpp"
#include "winesap/optim.hpp"
#include "winesap/random.hpp"

namespace winesap::verify {
namespace {

constexpr std::int64_t kBatchSize = 16;
/// Four rows of an image: a pattern that is coarse enough to survive pooling.
constexpr std::int64_t kStripePixels = 112;
constexpr double kLossTolerance = 1e-4;
constexpr double kNormTolerance = 1e-2;

/// Samples and labels. A sample is noise on top of stripes that belong to its class.
Tensors make_batch(const nn::Architecture& architecture, int step) {
  std::int64_t features = 1;
  for (const std::int64_t length : architecture.input_shape) features *= length;
  Dice noise(1000 + step);
  std::vector<float> samples;
  std::vector<std::int32_t> labels;
  for (std::int64_t row = 0; row < kBatchSize; ++row) {
    labels.push_back(static_cast<std::int32_t>(noise.integer(0, architecture.outputs)));
    Dice pattern(labels.back());
    double shade = 0;
    for (std::int64_t i = 0; i < features; ++i) {
      if (i % kStripePixels == 0) shade = pattern.real(-4, 4);
      samples.push_back(static_cast<float>(shade + noise.real(-0.5, 0.5)));
    }
  }
  Shape shape = architecture.input_shape;
  shape.insert(shape.begin(), kBatchSize);
  return {Tensor::from(samples, shape), Tensor::from(labels)};
}

nn::Sequential build_seeded(const nn::Architecture& architecture) {
  random::default_generator().manual_seed(1);
  return nn::build_model(architecture);
}

/// A model and its optimizer, on the device that was the default when it was made.
class TrainingRun {
 public:
  explicit TrainingRun(const nn::Architecture& architecture)
      : architecture_(architecture),
        model_(build_seeded(architecture)),
        optimizer_(model_.parameters()),
        step_(compile([model = model_, optimizer = optimizer_](const Tensors& batch) -> Tensors {
          return {optimizer.step(
              [&] { return nn::functional::cross_entropy(model(batch[0]), batch[1]); })};
        })) {}

  /// Returns the loss.
  double take_step(int step, const BatchSource& batches = {}) const {
    const DeviceScope scope(device_);
    return step_(batches ? batches(step) : make_batch(architecture_, step))[0].item<double>();
  }

  void copy_state_from(const TrainingRun& other) const {
    model_.load_state_dict(other.model_.state_dict());
    optimizer_.load_state_dict(other.optimizer_.state_dict());
  }

  std::vector<float> weights() const { return flatten_state(model_.state_dict(), ""); }
  /// Adam's running means of the gradients.
  std::vector<float> moments() const { return flatten_state(optimizer_.state_dict(), ".exp_avg"); }

 private:
  static std::vector<float> flatten_state(const nn::StateDict& state, std::string_view suffix) {
    std::vector<float> values;
    for (const auto& [name, tensor] : state) {
      if (!name.ends_with(suffix)) continue;
      const std::vector<float> part = tensor.to_vector<float>();
      values.insert(values.end(), part.begin(), part.end());
    }
    return values;
  }

  Device device_ = default_device();
  nn::Architecture architecture_;
  nn::Sequential model_;
  optim::Adam optimizer_;
  CompiledFunction step_;
};

/// How far `actual` is from `expected`, as a share of the step `expected - decay * before`.
double share_of_step(const std::vector<float>& actual, const std::vector<float>& expected,
                     const std::vector<float>& before, double decay) {
  double error = 0;
  double step = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(static_cast<double>(actual[i]) - expected[i], 2);
    step += std::pow(expected[i] - decay * before[i], 2);
  }
  return std::sqrt(error / step);
}

TrainingRun start_on_cpu(const nn::Architecture& architecture) {
  const DeviceScope scope(Device("cpu"));
  return TrainingRun(architecture);
}

}  // namespace

std::string check_tracks_cpu(const nn::Architecture& architecture, int steps,
                             const BatchSource& batches) {
  const TrainingRun cpu = start_on_cpu(architecture);
  const TrainingRun device(architecture);
  for (int step = 0; step < steps; ++step) {
    device.copy_state_from(cpu);
    const std::vector<float> weights = cpu.weights();
    const std::vector<float> moments = cpu.moments();
    const double expected_loss = cpu.take_step(step, batches);
    const double loss = device.take_step(step, batches);

    // Returning the gradient would change how the step is fused. It shows in Adam's mean instead.
    const double decay = optim::AdamOptions().betas.first;
    const double gradient_error = share_of_step(device.moments(), cpu.moments(), moments, decay);
    const double update_error = share_of_step(device.weights(), cpu.weights(), weights, 1);
    const bool tracks = std::abs(loss - expected_loss) <= kLossTolerance * expected_loss &&
                        gradient_error <= kNormTolerance && update_error <= kNormTolerance;
    if (!tracks) {
      return text(
          "at step {} the loss is {:.7g} and the CPU's {:.7g}; the gradient is off by {:.2g}% and "
          "the update by {:.2g}%",
          step + 1, loss, expected_loss, 100 * gradient_error, 100 * update_error);
    }
  }
  return {};
}

std::string check_repeats(const nn::Architecture& architecture, int steps) {
  const TrainingRun first(architecture);
  const TrainingRun second(architecture);
  std::vector<double> losses;
  for (int step = 0; step < steps; ++step) {
    losses.push_back(first.take_step(step));
    const double again = second.take_step(step);
    if (again != losses.back()) {
      return text("at step {} one run has the loss {} and the other {}", step + 1, losses.back(),
                  again);
    }
  }
  if (first.weights() != second.weights()) return "the two runs end with different weights";
  if (losses.back() < 0.9 * losses.front()) return {};
  return text("the loss only went from {:.4g} to {:.4g}", losses.front(), losses.back());
}

}  // namespace winesap::verify
