#include "gpu/kernels/product_operand.hpp"

#include <algorithm>

namespace winesap::gpu::kernels {
namespace {

using compiler::kInner;

/// Threads read a line's places four at a time, so registers want lines across the inner axis.
/// Matrix tiles load either way, so for them lines follow device memory.
StageLayout lay_out_stage(const Tiling& tiling, std::uint32_t span, bool loads_along_inner,
                          std::uint32_t first_entry) {
  StageLayout layout{first_entry, tiling.matrix_tiles && loads_along_inner};
  const std::uint32_t lines = layout.lines_along_inner ? span : tiling.depth;
  layout.line_entries = span * tiling.depth / lines / 4 + (tiling.matrix_tiles ? 1 : 0);
  if (!tiling.matrix_tiles) layout.skew_entries = std::max(32 / tiling.depth, 1U);
  layout.entries = lines * layout.line_entries + lines / 4 * layout.skew_entries;
  return layout;
}

}  // namespace

ProductOperand::ProductOperand(const ProductTile& tile, int outer_axis, std::uint32_t first_entry)
    : tile_(tile),
      writer_(tile.frame.writer()),
      outer_axis_(outer_axis),
      root_(outer_axis == compiler::kRow ? tile.product.left : tile.product.right),
      loads_along_inner_(prefers_axis(tile.product, {root_}, kInner, outer_axis)),
      frame_(tile.frame) {
  const std::uint32_t span = outer_axis == compiler::kRow ? tile.tiling.rows : tile.tiling.columns;
  const std::int64_t outer_count = tile.product.extent(outer_axis);
  layout_ = lay_out_stage(tile.tiling, span, loads_along_inner_, first_entry);
  if (loads_along_inner_) {
    inner_.width = writer_.vector_width(tile.product.inner);
    share_out(inner_, tile.tiling.depth, outer_, span);
  } else {
    outer_.width = writer_.vector_width(outer_count);
    share_out(outer_, span, inner_, tile.tiling.depth);
  }

  const Coordinate& corner = tile.corner[outer_axis];
  const Coordinate corner_piece{corner.index / outer_.width, corner.value / outer_.width,
                                corner.is_real};
  const Coordinate first_piece = corner_piece + frame_.declare(outer_.first, outer_.threads);
  const Extent pieces = writer_.extent(outer_count / outer_.width);
  std::vector<Coordinate> places;
  for (std::uint32_t round = 0; round < outer_.rounds; ++round) {
    for (const Coordinate& place :
         frame_.piece(first_piece + round * outer_.threads, pieces, outer_.width)) {
      places.push_back(place);
    }
  }
  outer_points_ = spread({tile.corner}, outer_axis, places);
  first_inner_piece_ = frame_.declare(inner_.first, inner_.threads);
  inner_pieces_ = writer_.extent(tile.product.inner / inner_.width);
}

// Neighbouring threads take neighbouring pieces. Along the inner axis, 32 elements of that fill a
// cache line, and more would meet in the banks of shared memory.
void ProductOperand::share_out(Share& along, std::uint32_t length, Share& across,
                               std::uint32_t breadth) {
  const std::uint32_t threads = tile_.tiling.threads(writer_.machine());
  const std::uint32_t pieces = length / along.width;
  const std::uint32_t neighbours =
      std::min({pieces, threads, loads_along_inner_ ? 32U / along.width : pieces});
  across.threads = std::min(breadth, threads / neighbours);
  along.threads = std::min(pieces, threads / across.threads);
  across.rounds = breadth / across.threads;
  along.rounds = pieces / along.threads;

  const Value thread = writer_.code().thread_id();
  const Value block = thread / (neighbours * across.threads) % (along.threads / neighbours);
  along.first = block * neighbours + thread % neighbours;
  across.first = thread / neighbours % across.threads;
  const std::uint32_t needed = along.threads * across.threads;
  takes_part_ = needed < threads ? thread < needed : writer_.code().constant(ir::kBool, true);
}

void ProductOperand::fetch(Value step, std::int64_t steps, bool is_last) {
  Frame frame = frame_;
  const Coordinate number = is_last && writer_.is_specialized()
                                ? frame.constant(steps - 1)
                                : frame.declare(step, is_last ? steps : steps - 1);
  const Coordinate first_piece = number * (tile_.tiling.depth / inner_.width) + first_inner_piece_;
  std::vector<Coordinate> places;
  for (std::uint32_t round = 0; round < inner_.rounds; ++round) {
    Coordinate piece = first_piece + round * inner_.threads;
    if (is_last) piece = frame.clamp(piece, inner_pieces_);
    for (int place = 0; place < inner_.width; ++place)
      places.push_back(piece * inner_.width + place);
  }
  fetched_.emplace(tile_.product, frame, spread(outer_points_, kInner, places));
  fetched_->preload({root_});
}

// Both operands are zero beyond the inner axis, as one zero times an infinity would be NaN.
void ProductOperand::stash(Value stage) {
  const Values& values = fetched_->values(root_);
  const auto element = [&](std::uint32_t outer, std::uint32_t inner) {
    const std::size_t point = outer * inner_.rounds * inner_.width + inner;
    return select(fetched_->points()[point][kInner].is_real, values[point], 0);
  };
  writer_.code().when(takes_part_, [&] {
    for (std::uint32_t outer = 0; outer < outer_.rounds; ++outer) {
      for (std::uint32_t inner = 0; inner < inner_.rounds; ++inner) {
        Values piece;
        for (int place = 0; place < outer_.width * inner_.width; ++place) {
          piece.push_back(element(outer * outer_.width + place % outer_.width,
                                  inner * inner_.width + place % inner_.width));
        }
        stash_piece(stage, outer_.place(outer), inner_.place(inner), piece);
      }
    }
  });
}

void ProductOperand::stash_piece(Value stage, std::uint32_t outer, std::uint32_t inner,
                                 const Values& elements) {
  ir::Builder& code = writer_.code();
  const Value own_outer = outer_.first * outer_.width;
  const Value own_inner = inner_.first * inner_.width;
  const Value base = layout_.offset(own_outer, own_inner) + stage;
  const bool follows_line = loads_along_inner_ == layout_.lines_along_inner;
  if (follows_line && elements.size() == 4) {
    code.shared_store(tile_.shared_array,
                      base + (layout_.first_entry + layout_.offset(outer, inner)),
                      make_vector(elements));
    return;
  }
  const Value own_lane = (layout_.lines_along_inner ? own_inner : own_outer) % 4;
  for (const Value& element : elements) {
    const std::uint32_t lane_offset = (layout_.lines_along_inner ? inner : outer) % 4;
    code.shared_store_lane(tile_.shared_array,
                           base + (layout_.first_entry + layout_.offset(outer, inner)),
                           own_lane + lane_offset, element);
    ++(loads_along_inner_ ? inner : outer);
  }
}

}  // namespace winesap::gpu::kernels
