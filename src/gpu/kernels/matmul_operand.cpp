#include "gpu/kernels/matmul_operand.hpp"

#include <algorithm>

namespace winesap::gpu::kernels {
namespace {

using compiler::kInner;

/// Threads read a line's places four at a time, so registers want lines across the K axis.
/// Matrix tiles load either way, so for them lines follow device memory.
StageLayout lay_out_stage(const Tiling& tiling, std::uint32_t span, bool loads_along_inner,
                          std::uint32_t first_entry, std::uint32_t banks) {
  StageLayout layout{first_entry, tiling.has_matrix_tiles() && loads_along_inner,
                     tiling.entry_elements()};
  const std::uint32_t lines = layout.lines_along_inner ? span : tiling.depth;
  layout.line_entries =
      span * tiling.depth / lines / layout.entry_elements + (tiling.has_matrix_tiles() ? 1 : 0);
  if (!tiling.has_matrix_tiles()) layout.skew_entries = std::max(banks / tiling.depth, 1U);
  layout.entries = lines * layout.line_entries + lines / 4 * layout.skew_entries;
  return layout;
}

}  // namespace

Value MatmulTile::reduces_in_epilogue() const {
  using compiler::EpilogueReduction;
  if (matmul.epilogue_reduction == EpilogueReduction::RowBlocks)
    return frame.writer().code().constant(ir::kBool, true);
  return equal(corner[matmul.epilogue_reduction == EpilogueReduction::Left ? compiler::kColumn
                                                                           : compiler::kRow]
                   .value,
               0);
}

MatmulOperand::MatmulOperand(const MatmulTile& tile, int outer_axis, std::uint32_t first_entry)
    : tile_(tile),
      writer_(tile.frame.writer()),
      root_(outer_axis == compiler::kRow ? tile.matmul.left : tile.matmul.right),
      loads_along_inner_(prefers_axis(tile.matmul, {root_}, kInner, outer_axis)),
      frame_(tile.frame) {
  const std::uint32_t span = outer_axis == compiler::kRow ? tile.tiling.rows : tile.tiling.columns;
  const Size outer_count = tile.matmul.extent(outer_axis);
  layout_ = lay_out_stage(tile.tiling, span, loads_along_inner_, first_entry,
                          writer_.machine().profile.core.shared_banks);
  Share& along = loads_along_inner_ ? inner_ : outer_;
  const Size along_count = loads_along_inner_ ? tile.matmul.inner : outer_count;
  along.width = along.grain = writer_.vector_width(along_count);
  if (tile.tiling.multiplier == Multiplier::PackedTiles) {
    along.width = 8;
    if (is_known_multiple(along_count, 8)) along.grain = 8;
  }
  if (loads_along_inner_) {
    share_out(inner_, tile.tiling.depth, outer_, span);
  } else {
    share_out(outer_, span, inner_, tile.tiling.depth);
  }

  const Coordinate first_piece =
      tile.corner[outer_axis] / outer_.width + frame_.declare(outer_.first, outer_.threads);
  const Extent grains = writer_.extent(outer_count / outer_.grain);
  std::vector<Coordinate> places;
  for (std::uint32_t round = 0; round < outer_.rounds; ++round) {
    add_places(places, frame_, first_piece + round * outer_.threads, outer_, &grains);
  }
  outer_points_ = spread({tile.corner}, outer_axis, places);
  first_inner_piece_ = frame_.declare(inner_.first, inner_.threads);
  inner_grains_ = writer_.extent(tile.matmul.inner / inner_.grain);
  const auto side = outer_axis == compiler::kRow ? compiler::EpilogueReduction::Left
                                                 : compiler::EpilogueReduction::Right;
  while (tile.matmul.epilogue_reduction == side && partials_.size() < places.size())
    partials_.emplace_back(writer_.code().f32(0));
}

ThreadPlaces MatmulOperand::own_places() const {
  ThreadPlaces own{{}, inner_.first, inner_.threads, takes_part_};
  for (std::uint32_t round = 0; round < outer_.rounds; ++round) {
    for (int place = 0; place < outer_.width; ++place)
      own.places.push_back(outer_.first * outer_.width + (outer_.place(round) + place));
  }
  return own;
}

// Packed words that are summed hold bfloat16, which is the upper half of a float32.
void MatmulOperand::add_to_partials(std::uint32_t round, const Values& words) {
  Values terms = packed_ ? Values() : words;
  for (std::size_t word = 0; packed_ && word < words.size(); ++word) {
    terms.push_back(bitcast(words[word] << 16, ir::kF32));
    terms.push_back(bitcast(words[word] & 0xFFFF0000, ir::kF32));
  }
  for (std::size_t place = 0; place < terms.size(); ++place) {
    const ir::Local& partial = partials_[std::size_t{round} * outer_.width + place % outer_.width];
    partial.set(partial.get() + terms[place]);
  }
}

void MatmulOperand::add_places(std::vector<Coordinate>& places, Frame& frame,
                               const Coordinate& piece, const Share& share, const Extent* grains) {
  const int count = share.width / share.grain;
  for (int number = 0; number < count; ++number) {
    const Coordinate grain = piece * count + number;
    const Coordinate first =
        (grains != nullptr ? frame.clamp(grain, *grains) : grain) * share.grain;
    for (int place = 0; place < share.grain; ++place) places.push_back(first + place);
  }
}

// Neighbouring threads take neighbouring pieces. Along the K axis, they fill a cache line, as
// more would meet in the banks of shared memory.
void MatmulOperand::share_out(Share& along, std::uint32_t length, Share& across,
                              std::uint32_t breadth) {
  const std::uint32_t threads = tile_.tiling.threads(writer_.machine());
  const std::uint32_t pieces = length / along.width;
  const std::uint32_t line =
      writer_.machine().profile.tilings.line_entries * layout_.entry_elements;
  // They have whole entries between them, so that a later round adds a constant to each offset.
  const std::uint32_t in_entry = layout_.entry_elements / along.width;
  const std::uint32_t most = std::min(threads, loads_along_inner_ ? line / along.width : pieces);
  const std::uint32_t neighbours = in_entry * largest_divisor(pieces / in_entry, most / in_entry);
  across.threads = largest_divisor(breadth, threads / neighbours);
  along.threads =
      neighbours * largest_divisor(pieces / neighbours, threads / across.threads / neighbours);
  across.rounds = breadth / across.threads;
  along.rounds = pieces / along.threads;

  const Value thread = writer_.code().thread_id();
  const Value block = thread / (neighbours * across.threads) % (along.threads / neighbours);
  along.first = block * neighbours + thread % neighbours;
  across.first = thread / neighbours % across.threads;
  const std::uint32_t needed = along.threads * across.threads;
  takes_part_ = needed < threads ? thread < needed : writer_.code().constant(ir::kBool, true);
}

void MatmulOperand::fetch(Value step, Size steps, bool is_last) {
  Frame frame = frame_;
  const Coordinate number = is_last && writer_.is_specialized()
                                ? frame.constant(steps - 1)
                                : frame.declare(step, is_last ? steps : steps - 1);
  const Coordinate first_piece = number * (tile_.tiling.depth / inner_.width) + first_inner_piece_;
  std::vector<Coordinate> places;
  for (std::uint32_t round = 0; round < inner_.rounds; ++round) {
    add_places(places, frame, first_piece + round * inner_.threads, inner_,
               is_last ? &inner_grains_ : nullptr);
  }
  const Points points = spread(outer_points_, kInner, places);
  if (tile_.tiling.multiplier == Multiplier::PackedTiles) {
    packed_.emplace(tile_.matmul.expressions[root_], frame, points);
  } else {
    fetched_.emplace(tile_.matmul, frame, points);
    fetched_->preload({root_});
  }
}

// Both operands are zero beyond the K axis, as one zero times an infinity would be NaN.
Values MatmulOperand::words_of_piece(std::size_t first_point) {
  const std::size_t step = loads_along_inner_ ? 1 : inner_.rounds;
  Values words;
  for (int place = 0; place < outer_.width * inner_.width; place += packed_ ? 2 : 1) {
    const std::size_t point = first_point + place * step;
    words.push_back(packed_ ? packed_->word(point, point + step)
                            : select(fetched_->points()[point][kInner].is_real,
                                     fetched_->values(root_)[point], 0));
  }
  return words;
}

void MatmulOperand::stash(Value stage) {
  writer_.code().when(takes_part_, [&] {
    std::vector<Values> pieces;
    for (std::uint32_t outer = 0; outer < outer_.rounds; ++outer) {
      for (std::uint32_t inner = 0; inner < inner_.rounds; ++inner) {
        const std::uint32_t first_point =
            (outer * outer_.width * inner_.rounds + inner) * inner_.width;
        const Values& words = pieces.emplace_back(words_of_piece(first_point));
        stash_piece(stage, outer_.place(outer), inner_.place(inner), words);
      }
    }
    if (!is_summed()) return;
    writer_.code().when(tile_.reduces_in_epilogue(), [&] {
      for (std::uint32_t piece = 0; piece < pieces.size(); ++piece)
        add_to_partials(piece / inner_.rounds, pieces[piece]);
    });
  });
}

void MatmulOperand::stash_piece(Value stage, std::uint32_t outer, std::uint32_t inner,
                                const Values& words) {
  ir::Builder& code = writer_.code();
  const Value own_outer = outer_.first * outer_.width;
  const Value own_inner = inner_.first * inner_.width;
  const Value base = layout_.offset(own_outer, own_inner) + stage;
  const bool follows_line = loads_along_inner_ == layout_.lines_along_inner;
  if (follows_line && words.size() == 4) {
    code.shared_store(tile_.shared_array,
                      base + (layout_.first_entry + layout_.offset(outer, inner)),
                      make_vector(words));
    return;
  }
  const Value own_lane = (layout_.lines_along_inner ? own_inner : own_outer) % 4;
  for (const Value& word : words) {
    const std::uint32_t lane_offset = (layout_.lines_along_inner ? inner : outer) % 4;
    code.shared_store_lane(tile_.shared_array,
                           base + (layout_.first_entry + layout_.offset(outer, inner)),
                           own_lane + lane_offset, word);
    ++(loads_along_inner_ ? inner : outer);
  }
}

}  // namespace winesap::gpu::kernels
