/// What FlashAttention's passes share on the CPU. A tile is a strip of queries by a block of keys.
/// Operands come into a thread's own memory as float32, whatever their layout and dtype.
#pragma once

#include <initializer_list>
#include <optional>

#include "cpu/evaluator.hpp"
#include "cpu/kernels/attention_kernels.hpp"
#include "cpu/matmul/factor.hpp"
#include "ops/composites/attention_dropout.hpp"
#include "ops/composites/flash_attention.hpp"

namespace winesap::cpu {

/// A whole number of register tiles of any height. Strips and blocks lie at multiples of their
/// sizes, so the order of each sum follows from the shapes alone.
constexpr std::int64_t kStripQueries = 48;
constexpr std::int64_t kBlockKeys = 256;

/// The call's rows are the queries, its inner axis the keys, and its columns the features.
struct AttentionShape {
  explicit AttentionShape(const compiler::Group& group);

  AttentionPass pass;
  AttentionDropout dropout;
  std::int64_t batches;
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t features;
  /// The keys that a block has room for.
  std::int64_t block_keys;
  /// Between the rows of a thread's matrices.
  std::int64_t feature_stride;
  std::int64_t score_stride;
};

/// Copies operands into a thread's memory, or results out of it, for some rows and columns.
struct Transfer {
  /// `column_axis` is none for what has one value in each row.
  struct Layout {
    int row_axis = compiler::kRow;
    std::optional<int> column_axis = std::nullopt;
    std::int64_t stride = 1;
  };

  /// Local `n` gets the `n`th of `inputs`.
  static Transfer reading(const Source& source, const Layout& layout,
                          std::initializer_list<AttentionInput> inputs);
  /// Local `n` holds result `n`.
  static Transfer writing(const Source& source, const Layout& layout,
                          std::initializer_list<int> results);

  Routine routine;
  std::int64_t stride;
};

/// One thread's way to run a transfer.
class Port {
 public:
  Port(const Transfer& transfer, const Context& context, Scratch& scratch)
      : stride_(transfer.stride), evaluator_(transfer.routine, context, scratch) {}

  /// Each of `locals` starts with the first of the rows and columns.
  void run(std::int64_t batch, Stretch rows, Stretch columns, std::initializer_list<void*> locals);

 private:
  std::int64_t stride_;
  Evaluator evaluator_;
};

/// What every pass reads.
struct AttentionReads {
  AttentionReads(const Source& source, const AttentionShape& shape);

  Transfer scalars;
  Transfer reach;
  /// With the output's gradient, in a backward pass.
  Transfer queries;
  Transfer keys;
  Transfer mask;
  bool adds_mask;
};

/// A matrix of a thread's. Element (row, column) lies at `data[rows[row] + columns[column]]`.
struct TileMatrix {
  float* data = nullptr;
  const std::int64_t* rows = nullptr;
  const std::int64_t* columns = nullptr;

  TileMatrix transposed() const { return {data, columns, rows}; }
  TileMatrix from(std::int64_t row, std::int64_t column) const {
    return {data + rows[1] * row + columns[1] * column, rows, columns};
  }
  float* row(std::int64_t number) const { return data + rows[1] * number; }
};

/// The keys of a block, counted from its first, that any query of a strip may see.
struct KeySpan {
  std::int64_t first = 0;
  std::int64_t count = 0;
  /// `count`, up to whole vectors and register tiles.
  std::int64_t width = 0;
  bool needs_mask = false;
};

/// One thread's tiles.
class AttentionTiles {
 public:
  AttentionTiles(const AttentionShape& shape, const AttentionReads& reads, const Context& context,
                 Scratch& scratch);

  /// Matrices of zeros. A product may write a few rows past those that it is asked for, so they
  /// have room for that.
  TileMatrix take_feature_rows(std::int64_t rows);
  TileMatrix take_score_rows(std::int64_t rows);

  void select_batch(std::int64_t batch);
  /// If the span is not empty, this leaves the products of its keys and the queries in `scores`.
  KeySpan select_tile(Stretch strip, Stretch block);
  /// For the query `number` of the strip.
  ScoreRow score_row(std::int64_t number);

  /// `out` is `left`, of `rows` by `steps`, times `right`, whose rows are contiguous.
  void multiply(const TileMatrix& left, const TileMatrix& right, const TileMatrix& out,
                const std::array<std::int64_t, 3>& rows_columns_steps, bool accumulates) const;

  float scale() const { return scale_; }

  /// The strip's.
  TileMatrix queries;
  TileMatrix gradients;
  /// The block's. Only a backward pass has the values transposed.
  TileMatrix keys;
  TileMatrix values;
  TileMatrix transposed_values;
  /// The strip by the block.
  TileMatrix scores;

 private:
  bool is_backward() const { return shape_.pass != AttentionPass::Forward; }
  TileMatrix take(std::int64_t rows, const std::int64_t* row_offsets);
  KeySpan find_span() const;
  void load_block();

  const AttentionShape& shape_;
  Scratch& scratch_;
  MatmulKernels kernels_ = matmul_kernels(DType::Float32);
  PhiloxKernel philox_ = philox_kernel();
  StopPoll poll_;
  Port reach_port_;
  Port query_port_;
  Port key_port_;
  Port mask_port_;
  bool adds_mask_;

  const std::int64_t* unit_offsets_;
  const std::int64_t* feature_offsets_;
  const std::int64_t* score_offsets_;
  TileMatrix transposed_keys_;
  /// Taken when a tile first needs it.
  TileMatrix mask_;
  std::uint16_t* random_bits_;
  /// For each query of the batch, or for each key.
  std::int32_t* firsts_;
  std::int32_t* ends_;
  std::uint32_t* are_solid_;

  float scale_ = 1;
  std::uint64_t seed_ = 0;
  std::uint64_t stream_ = 0;
  std::int32_t threshold_;
  std::int64_t batch_ = -1;
  Stretch strip_;
  Stretch block_;
  Stretch loaded_block_;
  KeySpan span_;
};

}  // namespace winesap::cpu
