/// What a tape holds, and its canonical form, which is equal for tapes that do the same work.
#pragma once

#include "cells.hpp"

namespace winesap::python::pytorch {

/// A result that is a tensor.
struct ResultForm {
  Element element;
  /// The axes, from the outermost in memory.
  Axes order;
};

/// An op with all that its structure decides.
struct Instruction {
  /// Builds its graph.
  nb::object call;
  /// Each is a ResultForm, the type `int` for a size, or the very object that is returned.
  std::vector<nb::object> results;
  /// `list` or `tuple`, or None for a single result.
  nb::object container;
  /// The indices among its tensors of those that it overwrites.
  std::vector<std::size_t> targets;
  /// How many ops it counts for.
  std::int64_t weight = 1;
  bool draws = false;
  bool makes_blank = false;
  bool makes_zeros = false;
  bool returns_first = false;
  /// For `add_`: tells whether autograd is adding to the `grad` of a leaf, which is its argument.
  nb::object is_accumulating;
  /// Stands for it in the structure of a tape. No two have the same.
  std::int64_t id = 0;
};

/// One use of an instruction. Inputs have the slots -1, -2, ..., and results 0, 1, ...
struct Record {
  /// Null where an optimizer's step begins. The slots then hold its gradients.
  std::shared_ptr<const Instruction> instruction;
  /// Whether its targets are results in the making.
  bool builds_result = false;
  Integers slots = {};
  Integers integers = {};
  std::vector<double> numbers = {};
  std::uint64_t random_key = 0;
  /// Its new tensors and then its targets fill this many slots.
  std::int64_t result_count = 0;
};

/// The work that some results need, with the slots numbered anew. So dead code, such as a tracer
/// leaves behind, makes no other program.
struct LiveCode {
  LiveCode(std::vector<Record> all, Tensors all_inputs, const Integers& wanted);

  /// The new number of a slot that is in use.
  std::int64_t renumbered(std::int64_t slot) const { return new_slots_[slot + input_count_]; }

  std::vector<Record> records;
  Tensors inputs;
  /// Of all the records in turn.
  std::string structure;
  Integers integers;
  std::vector<double> numbers;
  std::vector<std::uint64_t> random_keys;
  std::int64_t weight = 0;

 private:
  void append(Record record);

  std::int64_t input_count_;
  Integers new_slots_;
};

}  // namespace winesap::python::pytorch
