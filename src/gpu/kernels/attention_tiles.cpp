/// Attention in matrix tiles. A subgroup keeps its rows' operands and sums in tiles.
///
/// Threads cannot reach into a tile. So matmuls pass through shared memory to become weights, and
/// the forward walk is made twice, first for the peaks alone, as its sums could not be rescaled.
#include <cmath>

#include "gpu/kernels/attention_walk.hpp"
#include "gpu/kernels/lane_sums.hpp"
#include "gpu/kernels/maths.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

using ir::TileRole;
using Tiles = std::vector<ir::Local>;

constexpr std::uint32_t kSubgroups = 4;
/// Operands, scores and results pass between threads and tiles in slabs of this many columns.
constexpr std::uint32_t kSlab = 16;

/// In entries of four elements, with 16 bytes more so that lines start in different banks.
std::uint32_t padded_line(std::uint32_t elements, ir::Element element) {
  return elements / 4 + 4 / ir::size_bytes(element);
}

WalkShape shape_tile_walk(const Machine& machine, std::int64_t features, DType dtype) {
  const Capabilities& device = machine.capabilities;
  const std::uint32_t padded = round_up(static_cast<std::uint32_t>(features), kSlab);
  return {.threads = kSubgroups * device.subgroup_width,
          .rows = kSubgroups * device.tile_shape.rows,
          .stage = kSlab,
          .features = padded,
          .line_entries = padded_line(padded, stored_element(dtype)),
          .element = stored_element(dtype)};
}

class TileAttention {
 public:
  TileAttention(const Request& request, const WalkShape& shape)
      : shape_(shape),
        side_(request.machine->capabilities.tile_shape.rows),
        across_(shape.threads / shape.rows),
        walk_(request, shape),
        code_(walk_.writer().code()),
        sides_(walk_.attention().walk == compiler::Attention::Walk::Forward ? 1 : 2),
        row_(code_.thread_id() / across_),
        member_(code_.thread_id() % across_),
        first_row_(code_.thread_id() / (across_ * side_) * side_),
        matmuls_(add_table(ir::Element::F32, sides_)),
        weights_(add_table(shape.element, walk_.attention().matmul_count() / 2)) {
    code_.set_tile_shape(request.machine->capabilities.tile_shape);
    walk_.take_rows(row_, 1);
  }

  LaunchKernel write() {
    sides_ == 1 ? write_forward() : write_backward();
    return walk_.finish();
  }

 private:
  /// A shared array with some pages, each of which has a line for each row of the group.
  struct Table {
    int array = 0;
    std::uint32_t line_entries = 0;
    std::uint32_t page_entries = 0;

    Value entry(int page, Value row, std::uint32_t column) const {
      return row * line_entries + (page * page_entries + column / 4);
    }
  };

  Table add_table(ir::Element element, int pages) {
    const std::uint32_t line = padded_line(shape_.stage, element);
    return {code_.add_shared_array({element, 4}, pages * shape_.rows * line), line,
            shape_.rows * line};
  }

  /// A row's threads take every `across_`th piece of four columns.
  std::uint32_t piece_step() const { return 4 * across_; }

  Values read_matmuls(int page, std::uint32_t columns) {
    Values elements;
    for (std::uint32_t column = 0; column < columns; column += piece_step()) {
      const Value entry =
          code_.shared_load(matmuls_.array, matmuls_.entry(page, row_, column) + member_);
      for (int number = 0; number < 4; ++number) elements.push_back(lane(entry, number));
    }
    return elements;
  }

  void write_weights(int page, std::span<const Value> elements) {
    for (std::uint32_t piece = 0; piece < elements.size() / 4; ++piece) {
      Values lanes;
      for (const Value& element : elements.subspan(std::size_t{4} * piece, 4))
        lanes.push_back(convert(element, ir::Type{shape_.element}));
      code_.shared_store(weights_.array, weights_.entry(page, row_, piece * piece_step()) + member_,
                         make_vector(lanes));
    }
  }

  Value weight_tile(int page, std::uint32_t column) {
    return code_.tile_load(TileRole::Left, weights_.array, weights_.entry(page, first_row_, column),
                           weights_.line_entries);
  }

  Value staged_tile(int which, std::uint32_t other, std::uint32_t feature, bool transposed) {
    const Value entry =
        code_.u32((which * shape_.stage + other) * shape_.line_entries + feature / 4);
    return code_.tile_load(TileRole::Right, walk_.staged(), entry, shape_.line_entries, transposed);
  }

  void publish(int page, std::uint32_t column, Value tile) {
    code_.tile_store(matmuls_.array, matmuls_.entry(page, first_row_, column),
                     matmuls_.line_entries, tile);
  }

  Evaluation own_points() {
    return walk_.at_features(member_, across_, shape_.features / piece_step());
  }

  Values own_tiles(Evaluation& points, int which) {
    const Values elements = walk_.own_operand(points, which);
    const std::size_t in_slab = kSlab / across_;
    Values tiles;
    for (std::size_t first = 0; first < elements.size(); first += in_slab) {
      write_weights(0, std::span(elements).subspan(first, in_slab));
      code_.barrier();
      for (std::uint32_t column = 0; column < kSlab; column += side_)
        tiles.push_back(weight_tile(0, column));
      code_.barrier();
    }
    return tiles;
  }

  Tiles zero_tiles() {
    Tiles tiles;
    while (tiles.size() < shape_.features / side_) tiles.emplace_back(code_.tile_zero());
    return tiles;
  }

  /// The elements at the thread's own points.
  Values take_apart(const Tiles& tiles) {
    Values elements;
    for (auto tile = tiles.begin(); tile != tiles.end();) {
      for (std::uint32_t column = 0; column < kSlab; column += side_)
        publish(0, column, (tile++)->get());
      code_.barrier();
      for (const Value& element : read_matmuls(0, kSlab)) elements.push_back(element);
      code_.barrier();
    }
    return elements;
  }

  Evaluation pairs_of(Value stage) {
    std::vector<std::uint32_t> offsets;
    for (std::uint32_t column = 0; column < shape_.stage; column += piece_step()) {
      for (std::uint32_t place = 0; place < 4; ++place) offsets.push_back(column + place);
    }
    return walk_.at_others(stage * (shape_.stage / 4) + member_, 4, offsets);
  }

  /// Puts the products of the rows with the staged others on page `which`.
  void multiply(const Values& own, int which) {
    for (std::uint32_t other = 0; other < shape_.stage; other += side_) {
      Value sum = code_.tile_zero();
      for (std::uint32_t number = 0; number < own.size(); ++number)
        sum = tile_multiply_add(own[number], staged_tile(which, other, number * side_, true), sum);
      publish(which, other, sum);
    }
  }

  void weigh(const Tiles& sums, int page, int which) {
    for (std::uint32_t other = 0; other < shape_.stage; other += side_) {
      const Value weights = weight_tile(page, other);
      for (std::uint32_t number = 0; number < sums.size(); ++number) {
        sums[number].set(tile_multiply_add(
            weights, staged_tile(which, other, number * side_, false), sums[number].get()));
      }
    }
  }

  Values forward_scores(const Values& queries, Value stage) {
    Evaluation pairs = pairs_of(stage);
    multiply(queries, 0);
    code_.barrier();
    return walk_.scores(pairs, read_matmuls(0, shape_.stage));
  }

  Value over_row(Op combine, const ir::Local& own) {
    return combine_in_team(walk_.writer(), {across_, 1}, combine, {own.get()})[0];
  }

  void write_forward() {
    Evaluation points = own_points();
    const Values queries = own_tiles(points, 0);
    const ir::Local largest(code_.f32(-HUGE_VAL));
    walk_.for_each_stage(1, [&](Value stage) {
      for (const Value& score : forward_scores(queries, stage))
        largest.set(maximum(largest.get(), score));
    });
    const Value peak = usable_peak(over_row(Op::Maximum, largest));
    const ir::Local total(code_.f32(0));
    const Tiles sums = zero_tiles();
    walk_.for_each_stage(2, [&](Value stage) {
      Values powers = forward_scores(queries, stage);
      for (Value& power : powers) {
        power = maths::exp(power - peak);
        total.set(total.get() + power);
      }
      write_weights(0, powers);
      code_.barrier();
      weigh(sums, 0, 1);
    });
    const Value whole = over_row(Op::Add, total);
    walk_.store_output(points, take_apart(sums), {whole});
    code_.when(equal(member_, 0), [&] { walk_.store_statistics({peak}, {whole}); });
  }

  void write_backward() {
    Evaluation points = own_points();
    points.preload({walk_.attention().own[0], walk_.attention().own[1]});
    const std::array own{own_tiles(points, 0), own_tiles(points, 1)};
    std::vector<Tiles> sums{zero_tiles()};
    if (walk_.attention().walk == compiler::Attention::Walk::KeyGradients)
      sums.push_back(zero_tiles());
    walk_.for_each_stage(2, [&](Value stage) {
      Evaluation pairs = pairs_of(stage);
      for (const int which : {0, 1}) multiply(own.at(which), which);
      code_.barrier();
      const Values scores = walk_.scores(pairs, read_matmuls(0, shape_.stage));
      const GradientWeights weights =
          walk_.gradient_weights(pairs, scores, read_matmuls(1, shape_.stage));
      write_weights(0, weights.slopes);
      if (sums.size() > 1) write_weights(1, weights.shares);
      code_.barrier();
      for (int which = 0; which < std::ssize(sums); ++which) weigh(sums[which], which, which);
    });
    std::vector<Values> gradients;
    for (const Tiles& operand : sums) gradients.push_back(take_apart(operand));
    walk_.store_gradients(points, gradients);
  }

  WalkShape shape_;
  /// Of a tile.
  std::uint32_t side_;
  /// The threads of a row.
  std::uint32_t across_;
  AttentionWalk walk_;
  ir::Builder& code_;
  /// The operands that the rows have.
  int sides_;
  Value row_;
  Value member_;
  /// Of the subgroup.
  Value first_row_;
  Table matmuls_;
  Table weights_;
};

}  // namespace

bool can_attend_in_matrix_tiles(const Machine& machine, std::int64_t features, DType dtype) {
  const Capabilities& device = machine.capabilities;
  const std::uint32_t side = device.tile_shape.rows;
  const Variant variant = dtype == DType::Float32 ? Variant::MatrixTiles : Variant::PackedTiles;
  // Each of a row's threads must have whole pieces of a slab.
  const bool rows_divide = device.subgroup_width >= side && device.subgroup_width <= 4 * side;
  return machine.allows(variant) && has_tiles_for(machine, dtype) &&
         device.tile_shape == ir::TileShape{side, side, side} && kSlab % side == 0 && rows_divide &&
         shape_tile_walk(machine, features, dtype).threads <= device.max_group_threads;
}

LaunchKernel attend_in_matrix_tiles(const Request& request, DType dtype) {
  const WalkShape shape = shape_tile_walk(*request.machine, request.groups[0].columns, dtype);
  return TileAttention(request, shape).write();
}

}  // namespace winesap::gpu::kernels
