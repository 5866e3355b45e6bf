/// Fused expressions, lowered to a list of kernel calls. A listing holds no size and no offset, so
/// the jobs of a group whose sizes vary share it.
#pragma once

#include <memory>
#include <vector>

#include "compiler/ir/program.hpp"
#include "cpu/kernels/kernels.hpp"
#include "cpu/match_tree.hpp"

namespace winesap::cpu {

class ListingCache;

/// A group and the buffers that it refers to.
struct Source {
  const compiler::Group& group;
  const std::vector<compiler::ProgramBuffer>& buffers;
  /// For a group that is made ready again and again, with other sizes.
  ListingCache* listings = nullptr;

  /// The dtype in memory. A local holds a bool as a block does, in 32 bits.
  DType stored_type(compiler::BufferId buffer, DType compute) const {
    if (buffer >= 0) return buffers[buffer].dtype;
    return compute == DType::Bool ? DType::UInt32 : compute;
  }
};

/// A routine also reaches locals: memory that its caller binds, which holds compute types. Local
/// `n` is the group's Result `n`.
constexpr compiler::BufferId local_buffer(int local) { return -1 - local; }

/// All that a listing depends on, apart from the ops, constants and dtypes of its group.
struct Outline {
  struct Value {
    /// The axes along which it varies.
    std::uint64_t axis_bits = 0;
    /// An entry of `Routine::accesses`, or -1.
    int access = -1;
    compiler::Expression::Kind kind = {};
    Reach reach = Reach::Once;
    bool is_needed = false;
    /// Whether it has so few elements that blocks repeat it.
    bool repeats = false;

    bool operator==(const Value&) const = default;
  };
  struct Store {
    compiler::BufferId buffer = -1;
    compiler::ExpressionId value = -1;
    int access = -1;

    bool operator==(const Store&) const = default;
  };

  /// One for each of the group's expressions.
  std::vector<Value> values;
  std::vector<int> reductions;
  FoldLayout fold_layout = FoldLayout::RowsOutside;
  std::vector<Store> stores;

  bool operator==(const Outline&) const = default;
};

/// Step `n` of a listing gives value `n`.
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
  /// The entry of `Listing::stores` whose elements the step may write in place of its block.
  int direct_store = -1;
  int writer = -1;
  bool has_side_results = false;

  std::uint64_t constant_bits = 0;
  /// An entry of `Routine::accesses`.
  int access = -1;
  /// Whether a contiguous stretch of the buffer can serve as a load's block, with no copy.
  bool usable_in_place = false;
  compiler::BufferId buffer = -1;
  int local = -1;
  ElementKernel compute = nullptr;
  LoadKernel load = nullptr;
  FoldKernel fold = nullptr;
};

struct StoreStep {
  compiler::BufferId buffer = -1;
  int value = -1;
  int access = -1;
  bool usable_in_place = false;
  StoreKernel kernel = nullptr;
};

struct Listing {
  std::vector<Instruction> steps;
  /// They follow the last step.
  std::vector<StoreStep> stores;
  int block_count = 0;
  int local_count = 0;
  int memo_count = 0;
  /// The kernel calls for each block.
  std::int64_t pass_count = 1;
  /// These repeat a uniform value of 4 and of 8 bytes.
  LoadKernel spread_narrow = load_kernel(DType::UInt32);
  LoadKernel spread_wide = load_kernel(DType::UInt64);
};

/// From `source.listings`, if that has it.
std::shared_ptr<const Listing> make_listing(const Source& source, const Outline& outline);

/// The listings of one group. They are few, as sizes change only which axes a value varies along.
class ListingCache {
  friend std::shared_ptr<const Listing> make_listing(const Source&, const Outline&);
  std::vector<std::pair<Outline, std::shared_ptr<const Listing>>> entries_;
};

/// Gives each step its block, and lets steps write straight to memory where that is safe.
void place_values(Listing& listing);

}  // namespace winesap::cpu
