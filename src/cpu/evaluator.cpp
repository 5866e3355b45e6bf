#include "cpu/evaluator.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

namespace winesap::cpu {
namespace {

constexpr std::int64_t kBlockBytes = kBlockPoints * 8;
constexpr std::int64_t kUniformBytes = kUniformCopies * 8;

bool is_contiguous(const Runs& runs) { return runs.count == 1 && runs.stride == 1; }

Box first_along(Box box, AxisRange axes) {
  for (int axis = axes.first; axis < axes.end; ++axis) box.size[axis] = 1;
  return box;
}

template <class T>
void add_operand(const Operand& operand, std::int64_t stride, const Runs& runs,
                 std::int64_t* starts) {
  // In unsigned arithmetic, because the operand of a masked element may be anything.
  for (std::int64_t run = 0; run < runs.count; ++run) {
    const auto amount = static_cast<std::uint64_t>(*operand.from<T>(run * runs.width));
    starts[run] = static_cast<std::int64_t>(starts[run] + amount * stride);
  }
}

}  // namespace

Evaluator::Evaluator(const Routine& routine, const Context& context, Scratch& scratch)
    : routine_(routine),
      listing_(*routine.listing),
      context_(context),
      locals_(scratch.take<Binding>(listing_.local_count)),
      values_(scratch.take<Operand>(std::ssize(listing_.steps))),
      memos_(scratch.take<Box>(listing_.memo_count)),
      uniforms_(scratch.take(std::ssize(listing_.steps) * kUniformBytes)),
      blocks_(scratch.take(listing_.block_count * kBlockBytes)),
      starts_(scratch.take<std::int64_t>(kBlockPoints)),
      spare_(scratch.take<std::int64_t>(kBlockPoints)),
      lookahead_(scratch.take<Lookahead::Run>(routine.fetches_ahead ? Lookahead::kMostRuns : 0)) {
  const Box one_point;
  std::uninitialized_fill_n(memos_, listing_.memo_count, one_point);
  for (int id = 0; id < std::ssize(listing_.steps); ++id) {
    if (listing_.steps[id].reach == Reach::Once) run_step(id, one_point, 1);
  }
}

void Evaluator::bind(int local, void* data, std::int64_t first_element) {
  if (local < listing_.local_count) locals_[local] = {static_cast<std::byte*>(data), first_element};
}

void Evaluator::run_block(const Box& block) {
  poll_.step();
  const std::int64_t count = block.point_count(block.axes());
  if (routine_.fetches_ahead) announce_next(block, count);
  std::optional<Box> rows;
  for (int id = 0; id < std::ssize(listing_.steps); ++id) {
    const Instruction& step = listing_.steps[id];
    if (step.reach == Reach::Once) continue;
    const bool by_row = step.reach == Reach::EachRow;
    if (by_row && !rows) rows = first_along(block, routine_.column_axes);
    const Box& box = by_row ? *rows : block;
    if (step.memo >= 0 && recall(step, box)) continue;
    if (routine_.fetches_ahead) lookahead_.advance();
    run_step(id, box, by_row ? box.point_count(routine_.row_axes) : count);
  }
  for (const StoreStep& step : listing_.stores) store(step, block, count);
}

void Evaluator::run_region(const Box& region) {
  const Tiling tiling(region, region.axes(), kBlockPoints);
  Box block = region;
  for (std::int64_t number = 0; number < tiling.block_count(); ++number) {
    tiling.place(number, block);
    run_block(block);
  }
}

void Evaluator::announce_next(const Box& block, std::int64_t count) {
  lookahead_.clear();
  for (const Access* stream : routine_.streams) {
    const std::int64_t size_bytes = count * stream->element_bytes;
    // A guess that is wrong, or lies past the buffer, costs only a useless fetch.
    if (const std::byte* start = find_in_place(*stream, block))
      lookahead_.add(start + size_bytes, size_bytes);
  }
  lookahead_.start(std::ssize(listing_.steps) / 2 + 1);
}

bool Evaluator::recall(const Instruction& step, const Box& block) {
  Box& held = memos_[step.memo];
  bool serves = held.rank == block.rank;
  // A block that is shorter only along its slowest axis needs the start of the value.
  bool slowest = true;
  for (int axis = 0; axis < block.rank && serves; ++axis) {
    const bool varies = ((step.axis_bits >> axis) & 1U) != 0;
    serves =
        (slowest ? block.size[axis] <= held.size[axis] : block.size[axis] == held.size[axis]) &&
        (!varies || block.start[axis] == held.start[axis]);
    slowest = slowest && block.size[axis] == 1;
  }
  if (!serves) held = block;
  return serves;
}

void Evaluator::run_step(int id, const Box& block, std::int64_t count) {
  const Instruction& step = listing_.steps[id];
  switch (step.kind) {
    case Instruction::Kind::Constant:
      std::memcpy(uniform_of(id), &step.constant_bits, sizeof(step.constant_bits));
      publish_uniform(id);
      break;
    case Instruction::Kind::Compute: compute(step, id, block, count); break;
    case Instruction::Kind::Fold: fold(step, block, count); break;
    case Instruction::Kind::Spread: spread_rows(step, id, block, count); break;
    case Instruction::Kind::Reserve: values_[id] = {destination(step, block), kVarying}; break;
    default: load(step, id, block, count);
  }
}

void Evaluator::compute(const Instruction& step, int id, const Box& block, std::int64_t count) {
  ElementArguments arguments;
  std::int64_t position_masks = 0;
  for (std::size_t place = 0; place < step.operands.size(); ++place) {
    arguments.in[place] = values_[step.operands[place]];
    position_masks |= arguments.in[place].position_mask;
  }
  if (position_masks == 0) {
    arguments.out = uniform_of(id);
    arguments.count = 1;
    step.compute(arguments);
    publish_uniform(id);
    return;
  }
  arguments.out = destination(step, block);
  arguments.count = count;
  step.compute(arguments);
  values_[id] = {arguments.out, kVarying};
}

std::byte* Evaluator::destination(const Instruction& step, const Box& block) const {
  if (step.direct_store < 0) return block_of(step);
  std::byte* const direct =
      find_in_place(routine_.accesses[listing_.stores[step.direct_store].access], block);
  return direct != nullptr ? direct : block_of(step);
}

std::byte* Evaluator::find_in_place(const Access& access, const Box& block) const {
  const std::optional<std::int64_t> start = access.offsets.contiguous_start(block);
  if (!start) return nullptr;
  const Binding memory = binding(access);
  return memory.data + (*start - memory.first_element) * access.element_bytes;
}

void Evaluator::spread_rows(const Instruction& step, int id, const Box& block, std::int64_t count) {
  const Operand& each_row = values_[step.operands[0]];
  if (each_row.is_uniform()) {
    values_[id] = each_row;
    return;
  }
  const std::int64_t rows = block.point_count(routine_.row_axes);
  const bool rows_outside = routine_.row_axes.first < routine_.column_axes.first;
  const Runs runs =
      rows_outside ? Runs{starts_, rows, count / rows, 0} : Runs{starts_, count / rows, rows, 1};
  for (std::int64_t run = 0; run < runs.count; ++run) starts_[run] = rows_outside ? run : 0;
  (step.value_bytes == 8 ? listing_.spread_wide : listing_.spread_narrow)(block_of(step),
                                                                          each_row.data, runs);
  values_[id] = {block_of(step), kVarying};
}

void Evaluator::load(const Instruction& step, int id, const Box& block, std::int64_t count) {
  const Access& access = routine_.accesses[step.access];
  if (count > 1 && step.usable_in_place && access.mask.empty() && step.operands.empty()) {
    values_[id] = {find_in_place(access, block), kVarying};
    if (values_[id].data != nullptr) return;
  }
  Runs runs = locate(access, block, &step);
  const bool loads = step.kind == Instruction::Kind::Load;
  const std::byte* const data = loads ? binding(access).data : nullptr;
  const bool all_masked = loads && runs.count == 1 && *starts_ == kMaskedRun;
  if (step.kind == Instruction::Kind::InBounds) {
    // A start is now 0 where the mask holds and -1 where it fails: the opposite of a bool.
    for (std::int64_t run = 0; run < runs.count; ++run) starts_[run] = ~starts_[run];
  }
  if (all_masked || (runs.count == 1 && runs.stride == 0)) {
    runs.width = 1;
    step.load(uniform_of(id), data, runs);
    publish_uniform(id);
  } else if (step.usable_in_place && is_contiguous(runs)) {
    values_[id] = {data + *starts_ * access.element_bytes, kVarying};
  } else {
    step.load(block_of(step), data, runs);
    values_[id] = {block_of(step), kVarying};
  }
}

void Evaluator::fold(const Instruction& step, const Box& block, std::int64_t count) {
  const std::int64_t rows = block.point_count(routine_.row_axes);
  step.fold(locals_[step.local].data, spread(step.operands[0], count, block_of(step)), rows,
            count / rows);
}

void Evaluator::store(const StoreStep& step, const Box& block, std::int64_t count) {
  const Operand& value = values_[step.value];
  const Instruction& producer = listing_.steps[step.value];
  const bool direct =
      producer.direct_store >= 0 && &listing_.stores[producer.direct_store] == &step;
  if (direct && !value.is_uniform() && value.data != block_of(producer)) return;
  const Access& access = routine_.accesses[step.access];
  step.kernel(binding(access).data, spread(step.value, count, spare_),
              locate(access, block, nullptr));
}

Runs Evaluator::locate(const Access& access, const Box& block, const Instruction* loader) {
  std::uint64_t broken_axes = access.operand_bits;
  bool masked = false;
  for (const Access::Bound& bound : access.mask) {
    if (bound.offsets.stays_below(block, bound.extent)) continue;
    masked = true;
    broken_axes |= bound.offsets.axis_bits();
  }
  int run_axis = 0;
  Runs runs = access.offsets.find_runs(block, broken_axes, run_axis);
  runs.starts = starts_;
  access.offsets.list_starts(block, run_axis, starts_);
  if (access.buffer < 0) {
    const std::int64_t first_element = binding(access).first_element;
    for (std::int64_t run = 0; run < runs.count; ++run) starts_[run] -= first_element;
  }
  if (loader != nullptr && !loader->operands.empty()) {
    const int operand = loader->operands[0];
    const auto add = listing_.steps[operand].value_bytes == 8 ? add_operand<std::int64_t>
                                                              : add_operand<std::int32_t>;
    add(values_[operand], access.operand_stride, runs, starts_);
  }
  if (masked) apply_mask(access, block, run_axis, runs.count);
  return runs;
}

void Evaluator::apply_mask(const Access& access, const Box& block, int run_axis,
                           std::int64_t run_count) {
  for (const Access::Bound& bound : access.mask) {
    if (bound.offsets.stays_below(block, bound.extent)) continue;
    bound.offsets.list_starts(block, run_axis, spare_);
    const auto extent = static_cast<std::uint64_t>(bound.extent);
    for (std::int64_t run = 0; run < run_count; ++run) {
      starts_[run] |= static_cast<std::uint64_t>(spare_[run]) < extent ? 0 : kMaskedRun;
    }
  }
}

Evaluator::Binding Evaluator::binding(const Access& access) const {
  return access.buffer < 0 ? locals_[-1 - access.buffer]
                           : Binding{context_.buffers[access.buffer], 0};
}

std::byte* Evaluator::block_of(const Instruction& step) const {
  return blocks_ + step.block * kBlockBytes;
}

std::byte* Evaluator::uniform_of(int id) const { return uniforms_ + id * kUniformBytes; }

void Evaluator::publish_uniform(int id) {
  values_[id] = {uniform_of(id), 0};
  spread(id, kUniformCopies, uniform_of(id));
}

const void* Evaluator::spread(int id, std::int64_t count, void* room) const {
  if (!values_[id].is_uniform()) return values_[id].data;
  const std::int64_t start = 0;
  const bool wide = listing_.steps[id].value_bytes == 8;
  (wide ? listing_.spread_wide : listing_.spread_narrow)(room, values_[id].data,
                                                         {&start, 1, count, 0});
  return room;
}

}  // namespace winesap::cpu
