/// Keeps subnormal numbers from slowing training down.
///
/// An optimizer's moments decay towards zero wherever a gradient is zero, and x86 takes a hundred
/// times longer over a subnormal. Subnormal results therefore become zero, as they do on GPUs.
/// Subnormal inputs keep their value. Other processors have no such penalty and are left alone.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace winesap::cpu {

/// Sets this thread's mode for as long as it lives, and then gives the host its own back.
class FloatMode {
 public:
#ifdef __x86_64__
  explicit FloatMode(bool flushes_subnormals) : previous_(_mm_getcsr()) {
    _mm_setcsr(_MM_MASK_MASK | (flushes_subnormals ? _MM_FLUSH_ZERO_ON : 0));
  }
  ~FloatMode() { _mm_setcsr(previous_); }
#else
  explicit FloatMode(bool /*flushes_subnormals*/) {}
#endif
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  [[maybe_unused]] unsigned previous_ = 0;
};

}  // namespace winesap::cpu
