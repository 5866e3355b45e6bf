#include "ops/autocast.hpp"

#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops/elementwise.hpp"

namespace winesap {
namespace {

thread_local DType product_dtype = DType::Float32;

bool is_autocast(const Tensor& x) {
  return product_dtype != DType::Float32 && is_floating(x.dtype()) && x.dtype() != DType::Float64;
}

}  // namespace

AutocastScope::AutocastScope(DType dtype) : previous_(product_dtype) {
  if (!is_floating(dtype) || dtype == DType::Float64) {
    throw TypeError(text("autocast: the precision must be bfloat16, float16 or float32, and is {}",
                         to_string(dtype)));
  }
  product_dtype = dtype;
}

AutocastScope::~AutocastScope() { product_dtype = previous_; }

DType autocast_dtype() { return product_dtype; }

Tensor autocast_narrow(const Tensor& x) { return is_autocast(x) ? astype(x, product_dtype) : x; }
Tensor autocast_wide(const Tensor& x) { return is_autocast(x) ? astype(x, DType::Float32) : x; }

}  // namespace winesap
