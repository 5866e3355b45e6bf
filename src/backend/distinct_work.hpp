/// Finds the launches of a program that differ only in their buffers, as those of a model's equal
/// layers do, so that a back end prepares one kernel or job for all of them.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "compiler/ir/program.hpp"

namespace winesap {

/// Groups whose buffers are numbered from 0, in the order in which they name them.
struct Work {
  std::vector<compiler::Group> groups;
  std::vector<compiler::ProgramBuffer> buffers;
};

class DistinctWork {
 public:
  struct Use {
    /// Work is numbered in the order of its first use.
    std::size_t work = 0;
    /// The program's buffer for each of the work's.
    std::vector<compiler::BufferId> buffers;
  };

  explicit DistinctWork(std::span<const compiler::ProgramBuffer> buffers)
      : buffers_(buffers), own_ids_(buffers.size(), -1) {}

  Use add(std::span<const compiler::Group> groups);
  /// References stay valid as more is added.
  const Work& operator[](std::size_t number) const { return works_[number]; }

 private:
  std::vector<compiler::BufferId> number_buffers(std::span<const compiler::Group> groups);

  std::span<const compiler::ProgramBuffer> buffers_;
  /// -1 for each buffer, between two calls.
  std::vector<compiler::BufferId> own_ids_;
  std::deque<Work> works_;
  std::unordered_multimap<std::uint64_t, std::size_t> numbers_by_hash_;
};

void for_each_size(const compiler::Group& group, const std::function<void(Size)>& visit);

}  // namespace winesap
