/// Compiling takes work in proportion to the model. The bytes that it allocates stand for the work,
/// as they are the same on a busy machine. bench/compile_time.py measures the time.

#include <cstdlib>
#include <new>

#include "compiler/compile.hpp"
#include "compiler/schedule/recompute_to_fit.hpp"
#include "graph/node.hpp"
#include "support/devices.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/compile.hpp"
#include "winesap/ops.hpp"
#include "winesap/optim/gradients.hpp"
#include "winesap/variable.hpp"

namespace {

thread_local std::uint64_t allocated_bytes = 0;

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc,readability-inconsistent-declaration-parameter-name)
void* operator new(std::size_t size_bytes, const std::nothrow_t& /*tag*/) noexcept {
  allocated_bytes += size_bytes;
  return std::malloc(size_bytes == 0 ? 1 : size_bytes);
}
void* operator new(std::size_t size_bytes) {
  void* memory = operator new(size_bytes, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size_bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept { std::free(memory); }
// NOLINTEND(cppcoreguidelines-no-malloc,readability-inconsistent-declaration-parameter-name)

namespace winesap {
namespace {

using Scaling = test::OnCpu;

/// Of tracing and compiling a step with a check of indices and a global norm, which both make every
/// update depend on every weight. The activations are large enough for every kind of fusion.
std::uint64_t bytes_to_compile(int layers) {
  Variables weights;
  for (int layer = 0; layer < layers; ++layer) weights.emplace_back(zeros({8, 8}));
  const CompiledFunction step = compile([&](const Tensors& arguments) -> Tensors {
    const auto loss = [&](const Tensors& values) {
      Tensor x = take(values[0], arguments[0], 0);
      for (const Tensor& weight : values) x = x + tanh(matmul(x, weight));
      return sum(x);
    };
    Tensors values;
    for (const Variable& weight : weights) values.push_back(weight.value());
    const Tensors gradients = optim::clip_grad_norm(grad(loss, values), 1).gradients;
    for (std::size_t i = 0; i < values.size(); ++i) weights[i].assign(values[i] - gradients[i]);
    return {};
  });
  const Tensor tokens = zeros({1 << 20}, DType::Int32);
  const std::uint64_t before = allocated_bytes;
  EXPECT_FALSE(step.describe_program({tokens}).empty());
  return allocated_bytes - before;
}

TEST_F(Scaling, TenTimesTheLayersTakeTenTimesTheWork) {
  const std::uint64_t few = bytes_to_compile(60);
  EXPECT_GT(few, 0U);
  EXPECT_LT(bytes_to_compile(600), few * 21 / 2);
}

/// Of fitting the gradient of a chain of layers into half of its memory.
std::uint64_t bytes_to_fit(int layers) {
  const Tensors inputs{make_placeholder(zeros({256, 8})), make_placeholder(zeros({8, 8}))};
  const auto loss = [&](const Tensors& values) {
    Tensor x = values[0];
    for (int layer = 0; layer < layers; ++layer) x = tanh(matmul(x, inputs[1]));
    return sum(x);
  };
  const compiler::Program program =
      compiler::compile({inputs, grad(loss, {inputs[0]}), {}}, {}, true);
  const std::uint64_t before = allocated_bytes;
  const compiler::Program fitted = recompute_to_fit(program, {}, program.arena_bytes() / 2);
  EXPECT_LE(fitted.arena_bytes(), program.arena_bytes() / 2);
  EXPECT_LT(fitted.launches.size(), program.launches.size() * 4 / 3);
  return allocated_bytes - before;
}

TEST_F(Scaling, SoDoesFittingThemIntoLessMemory) {
  EXPECT_LT(bytes_to_fit(600), 13 * bytes_to_fit(60));
}

}  // namespace
}  // namespace winesap
