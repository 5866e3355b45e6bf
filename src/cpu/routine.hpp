/// Fused expressions, lowered to a list of kernel calls that an Evaluator runs block by block.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/program.hpp"
#include "cpu/kernels/kernels.hpp"
#include "cpu/match_tree.hpp"
#include "cpu/nest.hpp"
#include "cpu/offsets.hpp"

namespace winesap::cpu {

/// A group and the buffers that it refers to.
struct Source {
  const compiler::Group& group;
  const std::vector<compiler::ProgramBuffer>& buffers;
};

/// A routine also reaches locals: memory that its caller binds, which holds compute types. Local
/// `n` is the group's Result `n`.
constexpr compiler::BufferId local_buffer(int local) { return -1 - local; }

/// What a routine is to do at each point, in this order.
struct Duties {
  /// Which of the group's reductions to fold into their locals.
  std::vector<int> reductions = {};
  FoldLayout fold_layout = FoldLayout::RowsOutside;
  std::vector<compiler::Store> stores = {};
  /// Where a point's Results lie in their locals, over the nest's axes.
  compiler::Index result_index = {};
  /// For a reduction: whether what varies only by row is worked out once for each row of a block,
  /// and whether it then holds for the following blocks of those rows.
  bool hoists_rows = false;
  bool keeps_rows = false;
  /// Whether blocks tend to follow each other in memory, so that the next can be fetched early.
  bool fetches_ahead = false;
};

/// The elements that a load or a store reaches.
struct Access {
  struct Bound {
    Offsets offsets;
    std::int64_t extent = 0;
  };

  compiler::BufferId buffer = 0;
  std::int64_t element_bytes = 0;
  Offsets offsets;
  std::vector<Bound> mask;
  /// The axes along which a load's operand varies, and the elements that one unit of it moves.
  std::uint64_t operand_bits = 0;
  std::int64_t operand_stride = 0;
  /// Whether a contiguous stretch of the buffer can serve as a block, with no copy.
  bool usable_in_place = false;
};

/// Step `n` of a routine gives value `n`.
struct Instruction {
  enum class Kind : std::uint8_t {
    Constant,
    Position,
    InBounds,
    Load,
    Compute,
    Fold,
    Spread,   ///< Repeats a value of each row over the row's columns.
    Reserve,  ///< Finds room for a side result of the step `writer`.
  };

  Kind kind = Kind::Constant;
  std::int64_t value_bytes = 4;
  std::vector<int> operands;
  Reach reach = Reach::EachPoint;
  /// The axes along which the value varies.
  std::uint64_t axis_bits = 0;
  /// Numbers the values, such as a bias, that are kept because the next block may need the same.
  int memo = -1;
  /// The block of working memory that the value goes to. Values that never live together share one.
  int block = -1;
  /// The entry of `Routine::stores` whose elements the step may write in place of its block.
  int direct_store = -1;
  int writer = -1;
  bool has_side_results = false;

  std::uint64_t constant_bits = 0;
  /// An entry of `Routine::accesses`.
  int access = -1;
  int local = -1;
  ElementKernel compute = nullptr;
  LoadKernel load = nullptr;
  FoldKernel fold = nullptr;
};

struct StoreStep {
  Access access;
  int value = -1;
  StoreKernel kernel = nullptr;
};

/// Less than this stays in the L2 cache from one step of training to the next.
constexpr std::int64_t kStreamBytes = 256 << 10;

struct Routine {
  Routine(const Source& source, const Nest& nest, const Duties& duties);
  Routine(Routine&&) = default;

  std::vector<Instruction> steps;
  std::vector<Access> accesses;
  /// They follow the last step.
  std::vector<StoreStep> stores;
  /// The loads and stores that sweep more memory than a cache holds, with one for each buffer.
  std::vector<const Access*> streams;
  bool fetches_ahead = false;
  int block_count = 0;
  int local_count = 0;
  int memo_count = 0;
  /// For reductions: the axes that number the rows, and those that number the columns.
  AxisRange row_axes;
  AxisRange column_axes;
  /// These repeat a uniform value of 4 and of 8 bytes.
  LoadKernel spread_narrow = load_kernel(DType::UInt32);
  LoadKernel spread_wide = load_kernel(DType::UInt64);

  /// The kernel calls for each block.
  std::int64_t pass_count() const;
};

/// Gives each step its block, and lets steps write straight to memory where that is safe.
void place_values(Routine& routine);

}  // namespace winesap::cpu
