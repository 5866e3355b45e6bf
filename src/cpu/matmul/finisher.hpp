/// Runs a matmul's stores on its finished sums.
#pragma once

#include "cpu/evaluator.hpp"
#include "cpu/kernels/lookahead.hpp"
#include "cpu/matmul/fallback.hpp"

namespace winesap::cpu {

/// The stores, for sums whose rows lie `stride` elements apart.
struct Epilogue {
  Epilogue(const Source& source, std::int64_t stride);

  Nest nest;
  std::int64_t result_stride;
  Routine routine;
  std::optional<FallbackTerms> fallback;
  /// A rough cost for the whole output.
  double cycles = 0;
};

/// One thread's way to run an epilogue. `outputs` is some rows and columns of one batch.
class Finisher {
 public:
  Finisher(const Epilogue& epilogue, const Context& context, Scratch& scratch)
      : epilogue_(epilogue), context_(context), evaluator_(epilogue.routine, context, scratch) {
    if (epilogue.fallback) fallback_.emplace(*epilogue.fallback, context, scratch);
  }

  /// Adds the memory that `finish` will need.
  void announce(const Box& outputs, Lookahead& lookahead) const;
  /// `sums` starts with the first of the outputs.
  void finish(const Box& outputs, std::byte* sums);

 private:
  const Epilogue& epilogue_;
  const Context& context_;
  Evaluator evaluator_;
  std::optional<FallbackSummer> fallback_;
};

}  // namespace winesap::cpu
