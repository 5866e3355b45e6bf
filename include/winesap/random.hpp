/// Counter-based random numbers (Philox 4x32-10): one seed gives the same bits on every device,
/// and a compiled function draws fresh ones on each call.
#pragma once

#include "winesap/variable.hpp"

namespace winesap::random {

/// A seed and a count of draws, kept on the default device. Copies share the count.
class Generator {
 public:
  explicit Generator(std::uint64_t seed);
  /// A generator with no variables, whose draws are a pure function of `key`, one uint64. A
  /// compiled function gets fresh numbers from it only with a fresh key.
  static Generator keyed(const Tensor& key);

  /// Starts again from `seed`. Functions compiled with this generator follow.
  void manual_seed(std::uint64_t seed) const;
  Device device() const;
  /// Uniform uint32 values.
  Tensor bits(const Shape& shape) const;
  /// The seed and the count of draws, for a checkpoint. A keyed generator has neither.
  Variables state() const;

 private:
  struct State;
  explicit Generator(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::shared_ptr<State> state_;
};

/// The default device's own generator. Its seed is 0 until `manual_seed` is called.
Generator default_generator();
/// Restarts the default generators of all devices.
void manual_seed(std::uint64_t seed);

/// float32 values from `low` up to `high`.
Tensor uniform(const Shape& shape, double low = 0, double high = 1,
               const Generator& generator = default_generator());
/// float32 values.
Tensor normal(const Shape& shape, double mean = 0, double deviation = 1,
              const Generator& generator = default_generator());
/// Bools that are true with the given probability.
Tensor bernoulli(const Shape& shape, double probability,
                 const Generator& generator = default_generator());
/// int32 values from `low` up to, and not including, `high`.
Tensor randint(const Shape& shape, std::int32_t low, std::int32_t high,
               const Generator& generator = default_generator());

/// These give float32 values.
Tensor truncated_normal(const Shape& shape, double mean = 0, double deviation = 1, double low = -2,
                        double high = 2, const Generator& generator = default_generator());
Tensor exponential(const Shape& shape, double rate = 1,
                   const Generator& generator = default_generator());
Tensor gumbel(const Shape& shape, const Generator& generator = default_generator());
Tensor laplace(const Shape& shape, double location = 0, double scale = 1,
               const Generator& generator = default_generator());
Tensor gamma(const Shape& shape, double alpha, double scale = 1,
             const Generator& generator = default_generator());
Tensor beta(const Shape& shape, double a, double b,
            const Generator& generator = default_generator());
/// The logarithm of a gamma value for each of `alphas`, which must be positive.
Tensor log_gamma_variates(const Tensor& alphas, const Generator& generator = default_generator());

/// These give int32 counts.
Tensor poisson(const Shape& shape, double rate, const Generator& generator = default_generator());
Tensor binomial(const Shape& shape, std::int32_t trials, double probability,
                const Generator& generator = default_generator());

/// An int64 class for each row of `logits` [..., classes], with the chances of their softmax.
Tensor categorical(const Tensor& logits, const Generator& generator = default_generator());
/// int64 classes [..., samples], with chances in proportion to `weights` [..., classes]. Reading
/// the result of either throws UsageError if a row is no distribution, as with a NaN or all zeros.
Tensor multinomial(const Tensor& weights, std::int64_t samples, bool replacement = false,
                   const Generator& generator = default_generator());
/// The int64 numbers below `count`, in a random order.
Tensor permutation(Size count, const Generator& generator = default_generator());

}  // namespace winesap::random
