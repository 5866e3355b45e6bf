/// FlashAttention in matrix tiles, with an online softmax. A subgroup keeps its rows' operands and
/// sums in tiles. Each thread turns the scores that it holds into probabilities where they are, so
/// only the streamed side passes through shared memory.
///
/// Where the features would not fit a subgroup's registers, several share them out. They add up
/// their partial dot products through shared memory, and each then takes the same softmax.
#include <algorithm>
#include <bit>

#include "gpu/kernels/attention_stages.hpp"
#include "graph/shape.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

using ir::TileRole;

struct TileBlock {
  BlockShape shape;
  LineShape lines;
  /// The subgroups that share out a row's features.
  std::uint32_t shares = 1;
};

// More rows share each stage's loads, which pays where few of them lie on the causal diagonal.
bool has_long_rows(const Request& request) {
  const Machine& machine = *request.machine;
  const compiler::Group& group = request.groups[0];
  const std::uint32_t twice = 2 * machine.profile.attention.subgroups;
  const std::int64_t rows = group.rows.estimate();
  const std::int64_t groups =
      group.batches.estimate() * rows / (twice * machine.capabilities.tile_shape.rows);
  return request.tier == Tier::Specialized && rows >= machine.profile.attention.long_rows &&
         groups >= machine.capabilities.compute_units;
}

/// Whether both streamed operands are in memory as tiles of `dtype` take them.
bool streams_packed(const Request& request, DType dtype) {
  const compiler::Group& group = request.groups[0];
  const auto is_plain = [&](AttentionInput input) {
    const compiler::Expression& load = group.expressions[group.native_operands.at(input)];
    return load.kind == compiler::Expression::Kind::Load && load.operands.empty() &&
           request.buffers[load.buffer].dtype == dtype;
  };
  const bool by_key = has_key_rows(attention_kernel(group.native).pass);
  return dtype != DType::Float32 && feature_count(group) % 8 == 0 &&
         is_plain(by_key ? kQueryInput : kKeyInput) &&
         is_plain(by_key ? kGradientInput : kValueInput);
}

TileBlock shape_tile_block(const Request& request, DType dtype) {
  const Machine& machine = *request.machine;
  const Profile::Attention& tuned = machine.profile.attention;
  const std::uint32_t side = machine.capabilities.tile_shape.rows;
  const std::uint32_t width = machine.capabilities.subgroup_width;
  const bool is_forward = attention_kernel(request.groups[0].native).pass == AttentionPass::Forward;
  const std::uint32_t given = feature_count(request.groups[0]);
  const std::uint32_t most_subgroups = machine.group_threads() / width;
  TileBlock block;
  // The gradients hold twice the tiles, and two tables of scores.
  const std::uint32_t own_features = tuned.subgroup_features * (is_forward ? 2 : 1);
  block.shares = std::min(std::bit_ceil(divide_up(given, own_features)), tuned.subgroups);
  // Subgroups that share out the features each pass on two tiles of float32 scores.
  const std::uint32_t share_bytes = tuned.subgroups * 2 * side * side * 4;
  const bool doubles = block.shares > 1
                           ? 2 * share_bytes <= machine.capabilities.shared_memory_bytes / 3
                           : has_long_rows(request);
  const std::uint32_t subgroups = std::min(tuned.subgroups * (doubles ? 2 : 1), most_subgroups);
  const std::uint32_t threads = subgroups * width;

  const auto bytes = static_cast<std::uint32_t>(size_bytes(dtype));
  block.lines = {.features = round_up(given, side * block.shares),
                 .element = stored_element(dtype),
                 .is_packed = streams_packed(request, dtype)};
  // With 16 bytes more, lines start in different banks.
  block.lines.gap_entries = 16 / (block.lines.entry_elements() * bytes);
  const std::uint32_t stage_bytes =
      std::min(threads * tuned.thread_stage_bytes / (is_forward ? 1 : 2),
               tuned.most_stage_bytes / (block.shares > 1 ? 2 : 1));
  const std::uint32_t lines = std::bit_floor(stage_bytes / (block.lines.features * bytes));
  block.shape = {.threads = threads,
                 .rows = subgroups / block.shares * side,
                 .stage = std::clamp(lines, side, tuned.subgroups * side / block.shares)};
  return block;
}

class TileAttention {
 public:
  TileAttention(const Request& request, const TileBlock& tiles)
      : tiles_(tiles),
        layout_(*request.machine),
        side_(layout_.side()),
        features_(tiles.lines.features / tiles.shares),
        block_(request, tiles.shape),
        code_(block_.writer().code()),
        lines_(layout_.columns(tiles.shape.stage)),
        own_(layout_.columns(features_).pieces(code_.thread_id())) {
    code_.set_tile_shape(request.machine->capabilities.tile_shape);
    const Value subgroup = code_.thread_id() / request.machine->capabilities.subgroup_width;
    share_ = subgroup % tiles.shares;
    own_.first = own_.first + share_ * (features_ / own_.width);
    own_.firsts += (tiles.shares - 1) * features_ / own_.width;
    const Pieces rows = layout_.rows(side_).pieces(code_.thread_id());
    block_.take_rows(
        {subgroup / tiles.shares * (side_ / rows.width) + rows.first, rows.offsets(), rows.width});
    stages_.emplace(block_, tiles.lines);
  }

  LaunchKernel write() {
    block_.kernel().pass == AttentionPass::Forward ? write_forward() : write_backward();
    return block_.finish();
  }

 private:
  Values left_tiles(const Values& elements) const {
    return layout_.put_together({tiles_.lines.element, 1, TileRole::Left}, elements);
  }

  StageScores score_places(Value stage) {
    const Pieces own = lines_.pieces(code_.thread_id());
    return {stage, {own.first, own.offsets(), own.width}};
  }

  Value staged_tile(int which, std::uint32_t line, std::uint32_t feature, bool transposed) {
    const LineShape& lines = tiles_.lines;
    const Value entry =
        share_ * (features_ / lines.entry_elements()) +
        ((which * tiles_.shape.stage + line) * lines.entries() + feature / lines.entry_elements());
    return code_.tile_load(TileRole::Right, stages_->array(), entry, lines.entries(), transposed,
                           lines.element);
  }

  Locals zero_tiles() { return filled(features_ / side_, code_.tile_zero()); }

  /// Adds `left` times the staged operand, or times its transpose, to `sums`.
  Values multiply_add_tiles(const Values& left, int which, bool transposed, Values sums) {
    for (std::uint32_t step = 0; step < left.size(); ++step) {
      for (std::uint32_t column = 0; column < sums.size(); ++column) {
        const Value right = staged_tile(which, (transposed ? column : step) * side_,
                                        (transposed ? step : column) * side_, transposed);
        sums[column] = tile_multiply_add(left[step], right, sums[column]);
      }
    }
    return sums;
  }

  /// The thread's dot products of the rows with the staged lines, over its share of the features.
  Values multiply(const Values& own, int which) {
    const Values zeros(tiles_.shape.stage / side_, code_.tile_zero());
    return layout_.take_apart(multiply_add_tiles(own, which, true, zeros));
  }

  /// Adds each line's features to the tiles `sums`, by the weights that the threads hold.
  Values weigh(Values sums, const Values& weights, int which) {
    return multiply_add_tiles(left_tiles(weights), which, false, std::move(sums));
  }

  // Sums of pairs give all the shares the same bits. The barriers of the stage free the array.
  Values add_shares(Values partials) {
    if (tiles_.shares == 1) return partials;
    const std::uint32_t threads = tiles_.shape.threads;
    const std::uint32_t width = block_.writer().machine().capabilities.subgroup_width;
    const int array = code_.add_shared_array(ir::kF32, threads * partials.size());
    for (std::size_t number = 0; number < partials.size(); ++number)
      code_.shared_store(array, code_.thread_id() + number * threads, partials[number]);
    code_.barrier();
    for (std::size_t number = 0; number < partials.size(); ++number) {
      Values terms{partials[number]};
      for (std::uint32_t other = 1; other < tiles_.shares; ++other)
        terms.push_back(
            code_.shared_load(array, (code_.thread_id() ^ (other * width)) + number * threads));
      for (std::size_t half = terms.size() / 2; half > 0; half /= 2) {
        for (std::size_t term = 0; term < half; ++term)
          terms[term] = terms[term] + terms[term + half];
      }
      partials[number] = terms[0];
    }
    return partials;
  }

  void write_forward() {
    const Values queries = left_tiles(block_.load_rows(own_, 0));
    const Locals sums = zero_tiles();
    const OnlineSoftmax softmax(code_, block_.rows().offsets.size(), lines_.lanes());
    stages_->for_each([&](Value stage) {
      const StageScores at = score_places(stage);
      const Values scores = block_.scores(at, add_shares(multiply(queries, 0)));
      Values elements = layout_.take_apart(read(sums));
      const Values powers = stages_->without_dropped(at, softmax.add(scores, elements));
      assign(sums, weigh(layout_.put_together(ir::kSumTile, elements), powers, 1));
    });
    block_.store_output(own_, layout_.take_apart(read(sums)), softmax,
                        lines_.is_first(code_.thread_id()) & equal(share_, 0));
  }

  void write_backward() {
    const std::array operands{block_.load_rows(own_, 0), block_.load_rows(own_, 1)};
    const std::array own{left_tiles(operands[0]), left_tiles(operands[1])};
    std::vector<Locals> sums{zero_tiles()};
    if (has_key_rows(block_.kernel().pass)) sums.push_back(zero_tiles());
    stages_->for_each([&](Value stage) {
      const StageScores at = score_places(stage);
      const Values first = multiply(own[0], 0);
      const Values both = add_shares(joined(first, multiply(own[1], 1)));
      const auto middle = both.begin() + std::ssize(first);
      const ScoreGradients found =
          stages_->score_gradients(at, {both.begin(), middle}, {middle, both.end()});
      block_.store_score_gradients(at, found.gradients, equal(share_, 0));
      if (sums.size() > 1) assign(sums[1], weigh(read(sums[1]), found.probabilities, 1));
      assign(sums[0], weigh(read(sums[0]), found.gradients, 0));
    });
    for (int which = 0; which < std::ssize(sums); ++which)
      block_.store_gradient(own_, which, layout_.take_apart(read(sums[which])));
  }

  TileBlock tiles_;
  TileLayout layout_;
  std::uint32_t side_;
  /// Of a subgroup.
  std::uint32_t features_;
  AttentionBlock block_;
  ir::Builder& code_;
  /// The lines of a stage, as columns of the scores.
  TileAxis lines_;
  Pieces own_;
  Value share_;
  std::optional<AttentionStages> stages_;
};

}  // namespace

bool can_attend_in_matrix_tiles(const Machine& machine, DType dtype) {
  const Capabilities& device = machine.capabilities;
  const Variant variant = dtype == DType::Float32 ? Variant::MatrixTiles : Variant::PackedTiles;
  // Each line of a stage is loaded by threads of its own.
  return machine.reaches_into_tiles() && machine.allows(variant) && has_tiles_for(machine, dtype) &&
         device.subgroup_width >= device.tile_shape.rows &&
         machine.profile.attention.subgroups * device.subgroup_width <= machine.group_threads();
}

LaunchKernel attend_in_matrix_tiles(const Request& request, DType dtype) {
  return TileAttention(request, shape_tile_block(request, dtype)).write();
}

}  // namespace winesap::gpu::kernels
