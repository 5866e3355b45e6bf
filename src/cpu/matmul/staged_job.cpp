/// A matmul whose stores are scattered, as those of a convolution's weight gradient are. An
/// optimizer would touch a cache line for each element of each of its buffers. So the sums are
/// stored plainly, and a map then runs the stores in the order of their own memory.
#include <algorithm>

#include "cpu/job.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

using compiler::Expression;
using compiler::Group;
using compiler::kBatch;
using compiler::kColumn;
using compiler::kRow;

class StagedJob final : public Job {
 public:
  StagedJob(const Source& source, const Machine& machine)
      : buffers_(source.buffers), summing_(source.group), storing_(source.group) {
    const Group& group = source.group;
    // An odd number of cache lines, so that a column spreads over all sets of the cache.
    const std::int64_t stride = (divide_up<std::int64_t>(group.columns, 16) | 1) * 16;
    const compiler::Index place =
        (group.axis(kBatch) * group.rows + group.axis(kRow)) * stride + group.axis(kColumn);
    const auto sums = static_cast<compiler::BufferId>(buffers_.size());
    const DType dtype = group.expressions[group.left].dtype;
    buffers_.push_back({.dtype = dtype, .elements = group.batches * group.rows * stride});

    summing_.expressions.push_back({.kind = Expression::Kind::Result, .dtype = dtype});
    summing_.stores = {{sums, place, static_cast<int>(group.expressions.size())}};
    for (Expression& expression : storing_.expressions) {
      if (expression.kind != Expression::Kind::Result) continue;
      expression = {.kind = Expression::Kind::Load, .dtype = dtype, .index = place, .buffer = sums};
    }
    Nest nest(storing_, {kBatch, kRow, kColumn});
    nest.split_axes(storing_);
    nest.follow_memory(nest.whole().axes(), storing_.stores[0].index);
    first_ = make_job({summing_, buffers_, source.listings}, machine);
    second_ = make_map_job({storing_, buffers_, source.listings}, nest, nest.whole(),
                           {.stores = storing_.stores});
  }

  void run(const Context& context) const override {
    const Memory sums = allocate_memory(buffers_.back().size_bytes());
    std::vector<std::byte*> addresses(context.buffers.begin(), context.buffers.end());
    addresses.push_back(sums.get());
    Context extended = context;
    extended.buffers = addresses;
    first_->run(extended);
    second_->run(extended);
  }

  std::string describe() const override {
    return text("{}; then {}", first_->describe(), second_->describe());
  }

 private:
  std::vector<compiler::ProgramBuffer> buffers_;
  Group summing_;
  Group storing_;
  std::unique_ptr<Job> first_;
  std::unique_ptr<Job> second_;
};

}  // namespace

bool suits_staging(const Group& matmul) {
  // The sums are outside the program's memory plan, so they must stay small.
  constexpr std::int64_t kMostSums = 1 << 22;
  const auto is_scattered = [&](const compiler::Store& store) {
    const bool has_short_runs = matmul.columns < 16 && matmul.batches > 1;
    return has_short_runs || store.index.first_step(kColumn) > 1;
  };
  return std::count_if(matmul.stores.begin(), matmul.stores.end(), is_scattered) > 1 &&
         matmul.batches * matmul.rows * round_up<std::int64_t>(matmul.columns, 16) <= kMostSums;
}

std::unique_ptr<Job> make_staged_job(const Source& source, const Machine& machine) {
  return std::make_unique<StagedJob>(source, machine);
}

}  // namespace winesap::cpu
