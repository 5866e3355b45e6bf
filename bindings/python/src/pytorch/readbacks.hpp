/// Learns which small results of a stretch the program reads, such as a step's loss, and has them
/// read early when the stretch comes again. No result changes by it. Everything here needs the
/// graph lock.
#pragma once

#include <deque>
#include <map>

#include "pending.hpp"
#include "runtime/early_read.hpp"

namespace winesap::python::pytorch {

class Readbacks {
 public:
  /// For the stretch's next run. Null if nothing was read of its last runs since then.
  std::unique_ptr<EarlyRead> plan(const Stretch& stretch);
  /// The last results are those of the stretch's cells.
  void note_run(const Stretch& stretch, const Tensors& results, std::unique_ptr<EarlyRead> early);
  /// A copy on the CPU if `array` was read early, and else undefined. It waits for that copy alone.
  Tensor fetch(const Tensor& array);

 private:
  /// Tells stretches apart well enough, since a mistake only costs a wait.
  using Kind = std::array<std::size_t, 3>;
  static Kind kind_of(const Stretch& stretch);

  struct Result {
    std::weak_ptr<Node> node;
    std::size_t number;
  };

  struct Run {
    Kind kind;
    std::vector<Result> results;
    std::unique_ptr<EarlyRead> early;
  };

  /// The last comes first.
  std::deque<Run> runs_;
  std::map<Kind, std::vector<std::size_t>> asked_;
};

}  // namespace winesap::python::pytorch
