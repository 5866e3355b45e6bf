#include "cpu/product/finisher.hpp"

#include <algorithm>

#include "cpu/product/factor.hpp"

namespace winesap::cpu {
namespace {

using compiler::kBatch;
using compiler::kColumn;
using compiler::kRow;

// The axes of a box of outputs.
constexpr int kRowAxis = 1;
constexpr int kColumnAxis = 2;

/// Less than this stays in the L2 cache from one step to the next, and more would overflow it.
constexpr std::int64_t kStreamBytes = 256 << 10;

bool is_stream(const Access& access) {
  const Offsets& offsets = access.offsets;
  const bool plain = access.buffer >= 0 && access.mask.empty() && access.operand_stride == 0 &&
                     offsets.is_separable();
  return plain && offsets.is_contiguous_along(kColumnAxis) &&
         ((offsets.axis_bits() >> kRowAxis) & 1U) != 0;
}

}  // namespace

Epilogue::Epilogue(const Source& source, std::int64_t stride)
    : nest(source.group, {kBatch, kRow, kColumn}),
      result_stride(stride),
      routine(source, nest,
              {.stores = source.group.stores,
               .result_index = nest.position(kRow) * stride + nest.position(kColumn)}) {
  const Box& outputs = nest.whole();
  cycles = estimate_cycles(routine, outputs);
  const auto consider = [&](const Access& access) {
    const auto same_buffer = [&](const Access* other) { return other->buffer == access.buffer; };
    const bool large = outputs.point_count(outputs.axes()) * access.element_bytes > kStreamBytes;
    if (large && is_stream(access) && std::none_of(streams.begin(), streams.end(), same_buffer))
      streams.push_back(&access);
  };
  for (const Access& access : routine.accesses) consider(access);
  for (const StoreStep& store : routine.stores) consider(store.access);
}

void Finisher::announce(const Box& outputs, Lookahead& lookahead) const {
  std::int64_t size_bytes = 0;
  for (const Access* access : epilogue_.streams) {
    size_bytes += outputs.point_count(outputs.axes()) * access->element_bytes;
    if (size_bytes > kStreamBytes) return;
    announce_runs(access->offsets, outputs, context_.buffers[access->buffer], access->element_bytes,
                  lookahead);
  }
}

void Finisher::finish(const Box& outputs, std::byte* sums) {
  evaluator_.bind(0, sums,
                  outputs.start[kRowAxis] * epilogue_.result_stride + outputs.start[kColumnAxis]);
  evaluator_.run_region(outputs);
}

}  // namespace winesap::cpu
