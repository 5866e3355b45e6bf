#include "cpu/matmul/multiplier.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"

namespace winesap::cpu {

const std::int64_t* list_multiples(Scratch& scratch, std::int64_t count, std::int64_t factor) {
  auto* const multiples = scratch.take<std::int64_t>(count);
  for (std::int64_t i = 0; i < count; ++i) multiples[i] = i * factor;
  return multiples;
}

std::int64_t packed_broadcast_stride(const MatmulPlan& plan, const MatmulKernels& kernels) {
  // An odd number of cache lines, so that the steps spread over all sets of the cache.
  const std::int64_t line_elements = 64 / kernels.element_bytes;
  return (divide_up(plan.patch_height + kMostTileLines, line_elements) | 1) * line_elements;
}

Multiplier::Multiplier(const MatmulPlan& plan, const MatmulKernels& kernels,
                       const Factor& broadcast, const Factor& vectors, const Context& context,
                       Scratch& scratch)
    : plan_(plan),
      kernels_(kernels),
      scratch_(scratch),
      poll_(context.pool, 64),
      broadcast_reader_(broadcast, kernels, context, scratch),
      vector_reader_(vectors, kernels, context, scratch),
      lookahead_(scratch.take<Lookahead::Run>(Lookahead::kMostRuns)),
      panels_(scratch.take<Panel>(plan.patch_width / plan.panel_width)),
      packed_vector_steps_(list_multiples(scratch, plan.step_count, plan.panel_width)),
      packs_vectors_together_(plan.packs_vectors && vectors.has_runs_of_lines()) {
  if (!plan.packs_broadcast) return;
  if (broadcast.is_plain() && !broadcast.is_usable_in_place() && broadcast.step_distance() == 1) {
    make_room_for_rows();
  } else {
    make_room_for_broadcast(broadcast.has_runs_of_lines());
  }
}

// Lines that need only widening keep their layout.
void Multiplier::make_room_for_rows() {
  const std::int64_t lines = plan_.patch_height + kMostTileLines;
  broadcast_row_stride_ = (divide_up<std::int64_t>(plan_.step_count, 16) | 1) * 16;
  const std::int64_t size_bytes = lines * broadcast_row_stride_ * kernels_.element_bytes;
  packed_broadcast_ = scratch_.take(size_bytes);
  std::fill_n(packed_broadcast_, size_bytes, std::byte{0});
  broadcast_ = {packed_broadcast_, list_multiples(scratch_, lines, broadcast_row_stride_),
                list_multiples(scratch_, plan_.step_count, 1)};
}

// In tiles, the lines that a kernel reads are all that passes through the L1 cache.
void Multiplier::make_room_for_broadcast(bool in_tiles) {
  const std::int64_t lines = packed_broadcast_stride(plan_, kernels_);
  const std::int64_t width = in_tiles ? tile_height() : lines;
  const std::int64_t panel_stride = plan_.step_count * width + kernels_.lanes;
  broadcast_tile_stride_ = in_tiles ? panel_stride : 0;
  const std::int64_t size_bytes = divide_up(lines, width) * panel_stride * kernels_.element_bytes;
  packed_broadcast_ = scratch_.take(size_bytes);
  // Edge tiles read past the last line, and stale subnormals there would slow them down.
  std::fill_n(packed_broadcast_, size_bytes, std::byte{0});
  auto* const starts = scratch_.take<std::int64_t>(lines);
  for (std::int64_t line = 0; line < lines; ++line)
    starts[line] = line / width * panel_stride + line % width;
  broadcast_ = {packed_broadcast_, starts, list_multiples(scratch_, plan_.step_count, width)};
}

std::int64_t Multiplier::tile_height() const {
  return kernels_.tall[plan_.panel_width / kernels_.lanes - 1].line_count;
}

void Multiplier::multiply(const Patch& patch, std::byte* out, const Finisher* finisher) {
  const bool already_packed = plan_.keeps_vectors && patch.batch == kept_.batch &&
                              patch.vector_lines == kept_.vector_lines &&
                              patch.steps == kept_.steps;
  kept_ = patch;
  const std::int64_t held_steps = plan_.keeps_vectors ? patch.steps.count : plan_.step_count;
  const std::int64_t needed_bytes = held_steps * plan_.patch_width * kernels_.element_bytes;
  if (needed_bytes > packed_vector_bytes_) {
    packed_vectors_ = scratch_.take(needed_bytes);
    packed_vector_bytes_ = needed_bytes;
  }
  for (std::int64_t first = patch.steps.first; first < patch.steps.end();
       first += plan_.step_count) {
    const Stretch steps{first, std::min(plan_.step_count, patch.steps.end() - first)};
    poll_.step();
    load_broadcast(patch, steps);
    load_vectors(patch, steps, already_packed);
    plan_lookahead(patch, steps, finisher);
    multiply_stretch(patch, steps, out);
  }
}

void Multiplier::load_broadcast(const Patch& patch, Stretch steps) {
  broadcast_reader_.select(patch.batch, patch.broadcast_lines, steps);
  if (broadcast_row_stride_ > 0) {
    broadcast_reader_.pack_rows(packed_broadcast_, broadcast_row_stride_);
  } else if (broadcast_tile_stride_ > 0) {
    broadcast_reader_.pack_panels(packed_broadcast_, tile_height(), broadcast_tile_stride_);
  } else if (plan_.packs_broadcast) {
    broadcast_reader_.pack({0, patch.broadcast_lines.count}, packed_broadcast_,
                           packed_broadcast_stride(plan_, kernels_));
  } else {
    broadcast_ = broadcast_reader_.in_place();
  }
}

void Multiplier::load_vectors(const Patch& patch, Stretch steps, bool already_packed) {
  if (!already_packed) vector_reader_.select(patch.batch, patch.vector_lines, steps);
  const std::int64_t bytes = kernels_.element_bytes;
  const std::int64_t steps_before = plan_.keeps_vectors ? steps.first - patch.steps.first : 0;
  std::byte* const stretch = packed_vectors_ + steps_before * plan_.patch_width * bytes;
  if (!already_packed && packs_vectors_together_) {
    vector_reader_.pack_panels(stretch, plan_.panel_width, plan_.panel_width * steps.count);
    already_packed = true;
  }
  Panel* panel = panels_;
  for (std::int64_t line = 0; line < patch.vector_lines.count; line += plan_.panel_width, ++panel) {
    const std::int64_t width = std::min(plan_.panel_width, patch.vector_lines.count - line);
    // A last vector that is not full would reach past the end of the buffer.
    if (!plan_.packs_vectors && (width & (kernels_.lanes - 1)) == 0) {
      const Panel whole = vector_reader_.in_place();
      *panel = {static_cast<const std::byte*>(whole.data) + whole.lines[line] * bytes, nullptr,
                whole.steps};
      continue;
    }
    std::byte* const packed = stretch + line * steps.count * bytes;
    if (!already_packed) vector_reader_.pack({line, width}, packed, plan_.panel_width);
    *panel = {packed, nullptr, packed_vector_steps_};
  }
}

void Multiplier::plan_lookahead(const Patch& patch, Stretch steps, const Finisher* finisher) {
  lookahead_.clear();
  const Stretch& lines = patch.broadcast_lines;
  const Stretch next{steps.end(), std::min(plan_.step_count, patch.steps.end() - steps.end())};
  if (plan_.fetches_vectors)
    vector_reader_.announce(patch.batch, patch.vector_lines, next, lookahead_);
  if (finisher != nullptr && next.count == 0)
    finisher->announce(patch.outputs(plan_.swapped), lookahead_);
  lookahead_.start(divide_up(lines.count, tile_height()) *
                   divide_up(patch.vector_lines.count, plan_.panel_width) *
                   divide_up(steps.count, kLookaheadSteps));
}

void Multiplier::multiply_panels(const Patch& patch, Stretch panels, std::int64_t width,
                                 TileArguments& tile, std::byte* out) const {
  tile.panels = panels_ + panels.first;
  tile.panel_count = panels.count;
  tile.out = out + panels.first * plan_.panel_width * kernels_.element_bytes;
  kernels_.multiply_lines(tile, patch.broadcast_lines.count, divide_up(width, kernels_.lanes));
}

void Multiplier::multiply_stretch(const Patch& patch, Stretch steps, std::byte* out) {
  TileArguments tile;
  tile.broadcast = broadcast_;
  tile.step_count = steps.count;
  tile.out_stride = plan_.patch_width;
  tile.accumulates = steps.first > patch.steps.first;
  tile.lookahead = lookahead_.is_empty() ? nullptr : &lookahead_;
  const std::int64_t whole_panels = patch.vector_lines.count / plan_.panel_width;
  const std::int64_t together = plan_.streams_vectors ? 1 : whole_panels;
  for (std::int64_t panel = 0; panel < whole_panels; panel += together) {
    multiply_panels(patch, {panel, together}, plan_.panel_width, tile, out);
  }
  // A narrower panel at the end has tiles of another height, so it always goes by itself.
  const std::int64_t rest = patch.vector_lines.count % plan_.panel_width;
  if (rest > 0) multiply_panels(patch, {whole_panels, 1}, rest, tile, out);
}

}  // namespace winesap::cpu
