/// FlashAttention's online softmax: each row's max and sum so far, while its scores stream by.
#pragma once

#include "gpu/kernels/writer.hpp"

namespace winesap::gpu::kernels {

class OnlineSoftmax {
 public:
  /// For `rows` rows of each thread. Shuffles by each of `lanes` reach those that share a row.
  OnlineSoftmax(ir::Builder& code, std::size_t rows, std::vector<std::uint32_t> lanes);

  /// Takes the thread's next scores, row by row, and gives exp(score - row max) for each. It
  /// rescales `sums`, which are weighted by the earlier ones, to the new row maxes.
  Values add(Values scores, Values& sums) const;

  /// All that another thread needs to take over: `sums`, then the row maxes, then the row sums.
  Values state(Values sums) const;
  /// Takes in the state of a thread that has met other keys, and gives the total of the sums.
  Values absorb(Values sums, const Values& other) const;

  /// That of a fully masked row is minus infinity in the first, and 0 in the second.
  Values row_maxes() const { return read(maxes_); }
  Values finite_row_maxes() const;
  Values row_sums() const;

 private:
  Locals maxes_;
  /// The thread's share.
  Locals sums_;
  std::vector<std::uint32_t> lanes_;
};

}  // namespace winesap::gpu::kernels
