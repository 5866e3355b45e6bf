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

/// What the choice of cuts needs to know of an op. See `Call.traits` in calls.py.
struct Traits {
  /// Stands for the instruction, and is the same in every process.
  std::uint64_t fingerprint = 0;
  /// Whether every device gives the same bits.
  bool is_exact = false;
  /// Whether it sets every element to one number.
  bool fills = false;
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

  /// The first call runs Python.
  const Traits& traits() const;
  mutable std::optional<Traits> known_traits = std::nullopt;
};

/// Names a value on a tape. Inputs have the slots -1, -2, ..., and results 0, 1, ...
using Slot = std::int32_t;
using Slots = std::vector<Slot>;

/// Consecutive items of a list.
struct Range {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  template <class Item>
  std::span<const Item> of(const std::vector<Item>& list) const {
    return std::span(list).subspan(begin, end - begin);
  }
};

constexpr std::int64_t kNoBackwardPass = -1;

/// One use of an instruction.
struct Record {
  /// Null where an optimizer's step begins. The operands are then its gradients.
  std::shared_ptr<const Instruction> instruction;
  /// Whether its targets are results in the making.
  bool builds_result = false;
  /// The number of the one that it is part of.
  std::int64_t backward_pass = kNoBackwardPass;
  std::uint64_t random_key = 0;
  /// These three are parts of the lists of its Code.
  Range operands = {};
  Range integers = {};
  Range numbers = {};
  /// The slots of its new tensors, and then those of its targets.
  Range results = {};
};

/// A flag for each record.
using Selection = std::vector<bool>;

/// Records, with their details in shared lists, so that one more seldom allocates.
struct Code {
  std::span<const Slot> operands_of(const Record& record) const {
    return record.operands.of(operands);
  }
  Slot slot_count() const { return records.empty() ? 0 : Slot(records.back().results.end); }
  /// The records that some slots need. The start of an update is one if `updates`.
  Selection needed_for(const Slots& wanted, bool updates) const;

  std::vector<Record> records;
  Slots operands;
  std::vector<std::int64_t> integers;
  std::vector<double> numbers;
};

/// The work that some results need, with the slots numbered anew. So dead code, such as a tracer
/// leaves behind, makes no other program.
struct LiveCode {
  /// It refers to the records of `code`.
  LiveCode(const Code& code, const Selection& is_live, Tensors all_inputs);

  /// The new number of a slot that is in use.
  Slot renumbered(Slot slot) const { return new_slots_[slot + input_count_]; }

  std::vector<const Record*> records;
  Tensors inputs;
  /// These are of all the records in turn.
  Slots operands;
  std::vector<std::int64_t> integers;
  std::vector<double> numbers;
  std::vector<std::uint64_t> random_keys;
  std::int64_t weight = 0;
  bool has_backward = false;

 private:
  void append(const Code& code, const Record& record);

  Slot input_count_;
  Slots new_slots_;
};

}  // namespace winesap::python::pytorch
