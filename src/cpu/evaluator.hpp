/// Runs a routine on one thread, a block of points at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/job.hpp"
#include "cpu/kernels/lookahead.hpp"
#include "cpu/routine.hpp"
#include "cpu/scratch.hpp"

namespace winesap::cpu {

class Evaluator {
 public:
  /// Works out the routine's invariant values. It lasts until `scratch` is cleared.
  Evaluator(const Routine& routine, const Context& context, Scratch& scratch);

  /// Gives a local its memory, which starts with the element numbered `first_element`.
  void bind(int local, void* data, std::int64_t first_element);

  /// `block` has at most `kBlockPoints` points.
  void run_block(const Box& block);
  void run_region(const Box& region);

 private:
  struct Binding {
    std::byte* data;
    std::int64_t first_element;
  };

  /// Whether a step's kept value serves for `block`. If not, notes that it is about to.
  bool recall(const Instruction& step, const Box& block);
  void announce_next(const Box& block, std::int64_t count);
  void run_step(int id, const Box& block, std::int64_t count);
  void compute(const Instruction& step, int id, const Box& block, std::int64_t count);
  void load(const Instruction& step, int id, const Box& block, std::int64_t count);
  void spread_rows(const Instruction& step, int id, const Box& block, std::int64_t count);
  void fold(const Instruction& step, const Box& block, std::int64_t count);
  void store(const StoreStep& step, const Box& block, std::int64_t count);

  /// Where a step's values go: straight to the buffer that stores them, or else to its block.
  std::byte* destination(const Instruction& step, const Box& block) const;
  /// The block's elements, if they follow each other in memory, and otherwise null.
  std::byte* find_in_place(const Access& access, const Box& block) const;
  /// The runs are valid until the next call.
  Runs locate(const Access& access, const Box& block, const Instruction* loader);
  void apply_mask(const Access& access, const Box& block, int run_axis, std::int64_t run_count);
  Binding binding(const Access& access) const;

  std::byte* block_of(const Instruction& step) const;
  std::byte* uniform_of(int id) const;
  /// Repeats the value at `uniform_of(id)`, and makes it the step's.
  void publish_uniform(int id);
  /// A value at full length, which is put in `room` if it is uniform.
  const void* spread(int id, std::int64_t count, void* room) const;

  const Routine& routine_;
  const Listing& listing_;
  const Context& context_;
  Binding* locals_;
  Operand* values_;
  /// The block that each kept value was worked out for.
  Box* memos_;
  std::byte* uniforms_;
  std::byte* blocks_;
  std::int64_t* starts_;
  /// A block for any step to use while it runs.
  std::int64_t* spare_;
  Lookahead lookahead_;
  /// A block takes about a microsecond.
  StopPoll poll_{context_.pool, 1024};
};

}  // namespace winesap::cpu
