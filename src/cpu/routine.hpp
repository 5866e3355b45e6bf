/// What an Evaluator runs block by block: a listing, and where its loads and stores go in a nest.
#pragma once

#include <memory>
#include <vector>

#include "cpu/listing.hpp"
#include "cpu/nest.hpp"
#include "cpu/offsets.hpp"

namespace winesap::cpu {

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
};

/// Less than this stays in the L2 cache from one step of training to the next.
constexpr std::int64_t kStreamBytes = 256 << 10;

struct Routine {
  Routine(const Source& source, const Nest& nest, const Duties& duties);
  Routine(Routine&&) = default;

  std::shared_ptr<const Listing> listing;
  std::vector<Access> accesses;
  /// The loads and stores that sweep more memory than a cache holds, with one for each buffer.
  std::vector<const Access*> streams;
  bool fetches_ahead = false;
  /// For reductions: the axes that number the rows, and those that number the columns.
  AxisRange row_axes;
  AxisRange column_axes;

  std::int64_t pass_count() const { return listing->pass_count; }
};

}  // namespace winesap::cpu
