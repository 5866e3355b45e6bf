/// Each kind of group with symbolic sizes: one program serves an octave, with right values, and on
/// the CPU with the very bits of a specialized program.
#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "graph/shape.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/compile.hpp"
#include "winesap/nn/normalization.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

struct Case {
  std::string name;
  /// The length runs through the octave that ends here.
  std::int64_t top = 0;
  std::function<std::vector<Shape>(std::int64_t length)> shapes;
  Function function;
};

/// The function's result, and the gradient of a loss on it for each argument.
Function with_gradients(const ScalarFunction& function) {
  return [function](const Tensors& x) {
    Tensor result;
    Tensors all = grad([&](const Tensors& y) { return mean(sin(result = function(y))); }, x);
    for (Tensor& gradient : all) gradient = gradient * 100;
    all.push_back(stop_gradient(result));
    return all;
  };
}

Tensor attend(const Tensors& x) {
  const Tensor heads = permute_dims(
      reshape(matmul(x[0], x[1]), {x[0].length(0), x[0].length(1), 2, 8}), {0, 2, 1, 3});
  const Tensor mixed = matmul(softmax(matmul(heads, matrix_transpose(heads))), heads);
  return reshape(permute_dims(mixed, {0, 2, 1, 3}), x[0].shape()) + x[0];
}

Tensor dense(const Tensors& x) { return tanh(matmul(x[0], x[1]) + x[2]); }

Tensor convolve(const Tensors& x) {
  const Tensor features = conv2d(x[0], x[1], {}, {.padding = 1});
  return conv2d(tanh(features), x[2], {}, {.stride = 2, .padding = 1});
}

Tensor normalize_batch(const Tensors& x) {
  const Tensor features = conv2d(x[0], x[1], {}, {.padding = 1});
  return nn::functional::batch_norm(features, std::nullopt, {}, {}, true) * x[0];
}

Tensor look_up(const Tensors& x) {
  return take(x[1], astype(abs(stop_gradient(x[0])) * 9, DType::Int32));
}

Tensors sum_every_way(const Tensors& x) {
  return {mean(x[0] * x[0]), mean(x[0], {0}), max(x[0], {0}), softmax(x[0], 1), x[0] + 1};
}

std::vector<Case> cases() {
  using Shapes = std::vector<Shape>;
  return {
      {"attention", 64, [](auto n) { return Shapes{{3, n, 16}, {16, 16}}; },
       with_gradients(attend)},
      {"short_attention", 16, [](auto n) { return Shapes{{4, n, 16}, {16, 16}}; },
       with_gradients(attend)},
      {"dense", 64, [](auto n) { return Shapes{{n, 20}, {20, 12}, {12}}; }, with_gradients(dense)},
      {"split_k", 16384, [](auto n) { return Shapes{{n, 6}, {6, 8}, {8}}; }, with_gradients(dense)},
      {"long_columns", 65536, [](auto n) { return Shapes{{n, 3}}; }, sum_every_way},
      {"long_rows", 2048, [](auto n) { return Shapes{{5, n}}; }, sum_every_way},
      {"batch", 16, [](auto n) { return Shapes{{n, 4, 6, 6}, {8, 4, 3, 3}, {4, 8, 3, 3}}; },
       with_gradients(convolve)},
      {"image", 32, [](auto n) { return Shapes{{2, 4, n, n}, {8, 4, 3, 3}, {4, 8, 3, 3}}; },
       with_gradients(convolve)},
      {"batch_norm", 32, [](auto n) { return Shapes{{n, 8, 8, 8}, {8, 8, 3, 3}}; },
       with_gradients(normalize_batch)},
      {"scatter", 1024, [](auto n) { return Shapes{{n}, {5, 8}}; }, with_gradients(look_up)},
      {"repeated_scatter", 32768, [](auto n) { return Shapes{{n}, {2048, 4}}; },
       with_gradients(look_up)},
  };
}

Tensors draw(const std::vector<Shape>& shapes, std::mt19937& generator) {
  Tensors tensors;
  for (const Shape& shape : shapes) {
    std::vector<float> values(element_count(shape));
    for (float& value : values) value = static_cast<float>(generator() % 1000) / 1001 - 0.5F;
    tensors.push_back(Tensor::from(values, shape));
  }
  return tensors;
}

class SymbolicKernels : public test::OnEachDevice {
 protected:
  static void expect_values(const Case& test, const Tensors& arguments, const Tensors& found) {
    Tensors on_host;
    for (const Tensor& argument : arguments) on_host.push_back(argument.to(Device("cpu")));
    const DeviceScope scope{Device("cpu")};
    const Tensors expected = compile(test.function, {.vary_sizes = false})(on_host);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(test::has_values(found[i], expected[i].to_vector<double>(), on_cpu() ? 0 : 1e-3))
          << "result " << i;
    }
  }

  void run_through_octave(const Case& test) {
    const std::int64_t bottom = test.top == 16 ? 2 : test.top / 2 + 1;
    const CompiledFunction compiled = compile(test.function);
    compiled(draw(test.shapes(1 + bottom), generator_));
    bool is_symbolic = false;
    std::int64_t more_programs = 0;
    const std::int64_t drawn =
        bottom + 2 + static_cast<std::int64_t>(generator_() % (test.top / 4));
    for (const std::int64_t length : {test.top - 1, test.top, bottom, drawn, test.top - 1}) {
      SCOPED_TRACE(test.name + " at " + std::to_string(length));
      const Tensors arguments = draw(test.shapes(length), generator_);
      const CompileStats before = compile_stats();
      const Tensors found = compiled(arguments);
      if (std::exchange(is_symbolic, true)) {
        more_programs += compile_stats().programs - before.programs;
        EXPECT_EQ(compile_stats().kernels, before.kernels);
      }
      expect_values(test, arguments, found);
    }
    EXPECT_EQ(more_programs, 0) << test.name;
  }

 private:
  std::mt19937 generator_{7};
};
WINESAP_ON_EACH_DEVICE(SymbolicKernels);

TEST_P(SymbolicKernels, ServeAnOctave) {
  for (const Case& test : cases()) run_through_octave(test);
}

}  // namespace
}  // namespace winesap
