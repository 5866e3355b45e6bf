/// Op::Kernel has no derivative, as it is made only after the transforms have run.
#include "graph/kernel_call.hpp"

#include <array>
#include <utility>

#include "graph/primitive.hpp"
#include "graph/sizes.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

constexpr std::array kKernelCall{
    Primitive{Op::Kernel, "kernel", given_shape, given_dtype, Fusion::Native}};

}  // namespace

std::span<const Primitive> kernel_primitives() { return kKernelCall; }

Shape KernelCall::shape_of(std::string_view axes) const {
  const std::array extents{batches, rows, columns, inner};
  Shape shape;
  for (const char axis : axes) shape.push_back(extents.at(kKernelAxes.find(axis)));
  return shape;
}

Tensors call_kernel(KernelCall call, const Tensors& operands) {
  const auto shared = std::make_shared<const KernelCall>(std::move(call));
  Tensors results;
  for (const KernelCall::Result& result : shared->results) {
    const KernelResult which{shared, static_cast<int>(results.size())};
    results.push_back(
        make_tensor({Op::Kernel, operands, which, shared->shape_of(result.axes), result.dtype}));
  }
  return results;
}

const KernelCall& kernel_call_of(const Operation& kernel) {
  return *kernel.get<KernelResult>().call;
}

std::string to_key(const KernelCall& call) {
  std::string key = text("{}/{}", call.spec.family, call.spec.name);
  for (const Size extent : call.shape_of(kKernelAxes))
    key += text(" {}", simplest(extent).identity());
  for (const std::int64_t option : call.spec.options) key += text(" {}", option);
  return key + ';';
}

}  // namespace winesap
