/// One kernel while it is written: its buffers, its parameters, and the type of its indices.
#pragma once

#include <map>
#include <span>

#include "backend/backend.hpp"
#include "gpu/ir/builder.hpp"
#include "gpu/kernels/launch.hpp"

namespace winesap::gpu::kernels {

using ir::Value;
using Values = std::vector<Value>;

/// The type in which memory holds a dtype, and the type in which a kernel computes with it.
ir::Element stored_element(DType dtype);
ir::Type computed_type(DType dtype);

/// A size, both as the host knows it and as the kernel does.
struct Extent {
  std::int64_t count = 1;
  Value value;
};

class Writer {
 public:
  Writer(const Request& request, std::string name, std::uint32_t group_threads);

  ir::Builder& code() { return code_; }
  const Machine& machine() const { return *request_.machine; }
  /// In a group.
  std::uint32_t threads() const { return threads_; }
  /// If not, the text of the kernel must depend on sizes as little as it can.
  bool is_specialized() const { return request_.tier == Tier::Specialized; }

  /// If so, it must not depend on them at all.
  bool is_light() const { return request_.tier == Tier::Light; }
  DType buffer_dtype(compiler::BufferId id) const { return request_.buffers[id].dtype; }
  /// The kernel's number for a buffer of the program.
  int buffer(compiler::BufferId id);
  /// A buffer that is only loaded may also be seen as one of other elements.
  int buffer(compiler::BufferId id, ir::Element element);
  /// An array of u32 that the groups of a shared launch may all use.
  int scratch(std::uint32_t words);

  /// u32, or u64 in a kernel with a very large tensor.
  ir::Type index_type() const { return index_type_; }
  Value as_index(Value x) const { return convert(x, index_type_); }
  /// A number that is part of the kernel in both tiers.
  Value literal(std::int64_t number) { return code_.constant(index_type_, number); }

  /// A constant in a specialized kernel, and else a parameter. Calls that name the same `origin`,
  /// the address of what the number comes from, share a parameter.
  Value number(ir::Type type, Scalar number, const void* origin = nullptr);
  Extent extent(std::int64_t count) { return {count, number(index_type_, count)}; }
  /// `x / divisor` without a division, for an index `x` that is at most `highest`.
  Value quotient(Value x, std::int64_t highest, std::int64_t divisor, const void* origin = nullptr);

  /// 4, 2 or 1: the widest vector that divides `count`.
  int vector_width(std::int64_t count) const;

  /// Has the kernel dispatched `count` times in turn, and gives the number of the turn.
  Value repeat(std::uint32_t count);

  LaunchKernel finish(std::int64_t group_count);

 private:
  /// `part` tells apart the words that have one origin.
  Value word(std::uint32_t bits, const void* origin, int part);

  const Request& request_;
  std::uint32_t threads_;
  ir::Builder code_;
  ir::Type index_type_;
  LaunchKernel result_;
  std::map<std::pair<const void*, int>, Value> parameters_;
  std::map<std::pair<compiler::BufferId, ir::Element>, int> buffers_;
  std::map<std::uint32_t, int> scratch_arrays_;
};

}  // namespace winesap::gpu::kernels
