#include "cpu/matmul/factor.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace winesap::cpu {

void announce_runs(const Offsets& offsets, const Box& box, const std::byte* data,
                   std::int64_t element_bytes, Lookahead& lookahead) {
  if (!offsets.is_contiguous_along(2)) return;
  const std::int64_t first = offsets.constant() + offsets.along(0, box.start[0]) + box.start[2];
  for (std::int64_t row = box.start[1]; row < box.start[1] + box.size[1]; ++row) {
    lookahead.add(data + (first + offsets.along(1, row)) * element_bytes,
                  box.size[2] * element_bytes);
  }
}

Factor::Factor(const Source& source, compiler::ExpressionId value, int line_axis)
    : value_(value),
      line_axis_(line_axis),
      nest_(source.group, {compiler::kBatch, compiler::kInner, line_axis}) {
  const compiler::Expression& load = source.group.expressions[value];
  if (load.kind != compiler::Expression::Kind::Load || !load.mask.empty() || !load.operands.empty())
    return;
  const DType stored = source.buffers[load.buffer].dtype;
  is_widened_ = stored != load.dtype;
  packing_ = pack_kernels(stored);
  offsets_ = Offsets(load.index, nest_);
  if (offsets_.is_separable()) buffer_ = load.buffer;
}

bool Factor::has_runs_of_lines() const {
  constexpr std::int64_t kShortestRun = 32;
  if (!is_plain() || line_count() < kShortestRun) return false;
  for (std::int64_t line = 1; line < kShortestRun; ++line) {
    if (offsets_.along(kLineAxis, line) != offsets_.along(kLineAxis, 0) + line) return false;
  }
  return true;
}

std::int64_t Factor::step_distance() const {
  if (nest_.whole().size[kStepAxis] == 1) return 1;
  return std::abs(offsets_.along(kStepAxis, 1) - offsets_.along(kStepAxis, 0));
}

void Factor::prepare_evaluation(const Source& source, std::int64_t packed_stride) {
  if (is_plain()) return;
  const compiler::Index place =
      source.group.axis(compiler::kInner) * packed_stride + source.group.axis(line_axis_);
  routine_.emplace(source, nest_, Duties{.stores = {{local_buffer(0), place, value_}}});
}

FactorReader::FactorReader(const Factor& factor, const MatmulKernels& kernels,
                           const Context& context, Scratch& scratch)
    : factor_(factor),
      kernels_(kernels),
      line_offsets_(scratch.take<std::int64_t>(kMostLines + kMostTileLines)),
      step_offsets_(scratch.take<std::int64_t>(kMostSteps)) {
  if (factor.is_plain()) {
    data_ = context.buffers[factor.buffer_];
  } else {
    evaluator_.emplace(*factor.routine_, context, scratch);
  }
}

void FactorReader::select(std::int64_t batch, Stretch lines, Stretch steps) {
  const Offsets& offsets = factor_.offsets_;
  if (factor_.is_plain() && (batch != batch_ || lines != lines_)) {
    // The lines carry all of the offset of step 0, so that each one points into the buffer.
    const std::int64_t base = offsets.constant() + offsets.along(Factor::kBatchAxis, batch) +
                              offsets.along(Factor::kStepAxis, 0);
    offsets.list_along(Factor::kLineAxis, lines.first, lines.count, line_offsets_);
    for (std::int64_t i = 0; i < lines.count; ++i) line_offsets_[i] += base;
    std::fill_n(line_offsets_ + lines.count, kMostTileLines, line_offsets_[lines.count - 1]);
  }
  if (factor_.is_plain() && steps != steps_) {
    offsets.list_along(Factor::kStepAxis, steps.first, steps.count, step_offsets_);
    if (const std::int64_t origin = offsets.along(Factor::kStepAxis, 0); origin != 0) {
      for (std::int64_t i = 0; i < steps.count; ++i) step_offsets_[i] -= origin;
    }
  }
  batch_ = batch;
  lines_ = lines;
  steps_ = steps;
}

void FactorReader::announce(std::int64_t batch, Stretch lines, Stretch steps,
                            Lookahead& lookahead) const {
  const Box box{.rank = 3,
                .start = {{batch, steps.first, lines.first}},
                .size = {{1, steps.count, lines.count}}};
  announce_runs(factor_.offsets_, box, data_, kernels_.element_bytes, lookahead);
}

void FactorReader::pack_panels(std::byte* out, std::int64_t width,
                               std::int64_t panel_stride) const {
  factor_.packing_.pack_panels(in_place(), lines_.count, steps_.count, out, width, panel_stride);
}

void FactorReader::pack_rows(std::byte* out, std::int64_t out_stride) const {
  factor_.packing_.pack({data_, step_offsets_, line_offsets_}, steps_.count, lines_.count, out,
                        out_stride);
}

void FactorReader::pack(Stretch lines, std::byte* out, std::int64_t out_stride) {
  if (factor_.is_plain()) {
    factor_.packing_.pack({data_, line_offsets_ + lines.first, step_offsets_}, lines.count,
                          steps_.count, out, out_stride);
    return;
  }
  if (lines.count < out_stride)
    std::memset(out, 0, steps_.count * out_stride * kernels_.element_bytes);
  const std::int64_t first_line = lines_.first + lines.first;
  evaluator_->bind(0, out, steps_.first * out_stride + first_line);
  evaluator_->run_region({.rank = 3,
                          .start = {{batch_, steps_.first, first_line}},
                          .size = {{1, steps_.count, lines.count}}});
}

}  // namespace winesap::cpu
