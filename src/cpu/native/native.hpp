/// The CPU's native kernels. native.cpp has their table.
#pragma once

#include "cpu/job.hpp"
#include "graph/composite.hpp"

namespace winesap::cpu {

/// One run of a native kernel, on row-major operands and results.
struct NativeRun {
  const Context& context;
  const Source& source;

  const compiler::Group& group() const { return source.group; }
  DType operand_dtype(std::size_t number) const;

  template <class T>
  const T* operand(std::size_t number) const {
    return static_cast<const T*>(operand_address(number));
  }
  /// Null for a result that nothing reads.
  template <class T>
  T* result(int number) const {
    return static_cast<T*>(result_address(number));
  }

  const void* operand_address(std::size_t number) const;
  void* result_address(int number) const;
};

/// See `compiler::Target::lower_natively`.
Tensors lower_natively(const Composite& composite, const Tensors& inputs);
/// See `compiler::Target::native_fit`.
Fit judge_natively(const Composite& composite, const Tensors& inputs, const Accelerate& accelerate);
/// Null for a result that nothing reads.
const compiler::Store* find_result_store(const compiler::Group& group, int number);
std::unique_ptr<Job> make_native_job(const Source& source);

}  // namespace winesap::cpu
