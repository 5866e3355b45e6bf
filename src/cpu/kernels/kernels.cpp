#include "cpu/kernels/kernels.hpp"

#include "cpu/kernels/versions.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::cpu {
namespace {

template <class Kernel>
Kernel either(Kernel preferred, Kernel fallback) {
  return preferred != nullptr ? preferred : fallback;
}

template <class Kernel>
Kernel required(Kernel kernel, Op op, DType dtype) {
  if (kernel == nullptr) {
    throw InternalError(text("cpu: no kernel for {} on {}", to_string(op), to_string(dtype)));
  }
  return kernel;
}

}  // namespace

ElementKernel element_kernel(Op op, DType dtype) {
  if (op == Op::RandomBits) return simd::random_kernel();
  ElementKernel kernel = simd::element_kernel(op, dtype);
  if (dtype == DType::Float32) kernel = either(kernel, simd::float32_function_kernel(op));
  return required(either(kernel, portable::element_kernel(op, dtype)), op, dtype);
}

ElementKernel cast_kernel(DType from, DType to) {
  return either(simd::cast_kernel(from, to), portable::cast_kernel(from, to));
}

ElementKernel narrow_kernel(DType narrow) {
  return either(simd::narrow_kernel(narrow), portable::narrow_kernel(narrow));
}

LoadKernel load_kernel(DType stored) {
  return either(simd::load_kernel(stored), portable::load_kernel(stored));
}

StoreKernel store_kernel(DType stored) {
  return either(simd::store_kernel(stored), portable::store_kernel(stored));
}

LoadKernel position_kernel(DType dtype) {
  return either(simd::position_kernel(dtype), portable::position_kernel(dtype));
}

FoldKernel fold_kernel(Op combine, DType dtype, FoldLayout layout) {
  return required(either(simd::fold_kernel(combine, dtype, layout),
                         portable::fold_kernel(combine, dtype, layout)),
                  combine, dtype);
}

}  // namespace winesap::cpu
