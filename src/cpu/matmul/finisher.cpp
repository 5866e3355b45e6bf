#include "cpu/matmul/finisher.hpp"

#include "cpu/matmul/factor.hpp"

namespace winesap::cpu {
namespace {

using compiler::kBatch;
using compiler::kColumn;
using compiler::kRow;

// The axes of a box of outputs.
constexpr int kRowAxis = 1;
constexpr int kColumnAxis = 2;

}  // namespace

Epilogue::Epilogue(const Source& source, std::int64_t stride)
    : nest(source.group, {kBatch, kRow, kColumn}),
      result_stride(stride),
      routine(source, nest,
              {.stores = source.group.stores,
               .result_index = nest.position(kRow) * stride + nest.position(kColumn)}) {
  if (source.group.fallback.length > 0) fallback.emplace(source);
  cycles = estimate_cycles(routine, nest.whole());
}

void Finisher::announce(const Box& outputs, Lookahead& lookahead) const {
  std::int64_t size_bytes = 0;
  for (const Access* access : epilogue_.routine.streams) {
    size_bytes += outputs.point_count(outputs.axes()) * access->element_bytes;
    // More would push the first out of the cache again.
    if (size_bytes > kStreamBytes) return;
    announce_runs(access->offsets, outputs, context_.buffers[access->buffer], access->element_bytes,
                  lookahead);
  }
}

void Finisher::finish(const Box& outputs, std::byte* sums) {
  if (fallback_)
    fallback_->repair(outputs, reinterpret_cast<float*>(sums), epilogue_.result_stride);
  evaluator_.bind(0, sums,
                  outputs.start[kRowAxis] * epilogue_.result_stride + outputs.start[kColumnAxis]);
  evaluator_.run_region(outputs);
}

}  // namespace winesap::cpu
