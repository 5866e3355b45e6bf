/// The records of a tape that have not run, and the cells that they read and write. Everything here
/// needs the graph lock.
#pragma once

#include "instructions.hpp"

namespace winesap::python::pytorch {

/// The work of a whole tape, once it has let go of its cells.
struct Stretch {
  LiveCode code;
  /// The cells that get new arrays, and the slots of those. The last ones had arrays before, which
  /// are the inputs at the indices `donated`.
  std::vector<std::shared_ptr<Cell>> cells;
  Slots outputs;
  std::vector<std::size_t> donated;
  /// Of all that its records make.
  std::int64_t elements = 0;
};

class Pending {
 public:
  /// What is known of a slot that a record fills.
  struct Value {
    std::weak_ptr<Cell> cell;
    std::int64_t elements = 0;
    std::uint32_t record = 0;
    /// Whether a postponed record reads it, and so needs it as an array.
    bool is_awaited = false;
  };

  /// The records that `postpone` has set aside.
  struct Remainder {
    Code code;
    Selection selection;
    std::vector<Value> values;
    /// For each slot from the lowest: the cell that will hold it, or that it belongs to.
    std::vector<std::shared_ptr<Cell>> cells;
    nb::object conclude;
  };

  /// Starts a record. Its operands follow, and then its results.
  void append(Record head, std::span<const std::int64_t> integers, std::span<const double> numbers);
  void add_operand(Cell& cell);
  /// The cell is new, or a target.
  void add_result(Cell& cell);

  const Code& code() const { return code_; }
  const Tensors& inputs() const { return inputs_; }
  const Value& value(Slot slot) const { return values_[slot]; }
  /// Null if it has died.
  std::shared_ptr<Cell> cell_of(Slot slot) const {
    return (slot < 0 ? sources_[-slot - 1] : values_[slot].cell).lock();
  }
  /// Whether a cell still has the value of this slot, which can then be seen.
  bool is_kept(Slot slot) const;
  std::int64_t weight() const { return weight_; }
  /// The records whose results can still be seen.
  Selection live() const;
  /// Keeps the last record among those while the result lives, which may be null.
  std::shared_ptr<Cell> hold_last();

  /// A place between two records, and the weight before it.
  struct Mark {
    std::size_t index = 0;
    std::int64_t weight = 0;
  };
  /// Where the last backward pass has got to, and where the one before it ended.
  Mark backward_end;
  Mark earlier_backward_end;

  /// Set while the tape has the start of an optimizer's step. See `Tape::begin_update`.
  nb::object conclude;

  /// Makes the cells as they would be if only `first` had been recorded, which must hold all that
  /// it depends on. Once that has run, a new tape can `take_over` the remainder.
  Remainder postpone(const Selection& first);
  void take_over(const Remainder& remainder);
  /// A copy of some records, whose results belong to no cell. The tape will store their operands.
  Remainder copy_records(Selection part);

  /// The work for some results that are kept. The tape stays as it is, and the copy refers to it.
  Stretch copy_for(const Slots& results) const;
  /// Ends the tape, which the result refers to.
  Stretch detach();
  /// Makes it a new tape that keeps its room.
  void clear();

 private:
  Slot input_slot(Cell& cell);
  void rewind(const std::vector<std::shared_ptr<Cell>>& cells, const Selection& first);
  void hold(Slot slot, std::shared_ptr<Cell>& holder);
  void add_value(const std::shared_ptr<Cell>& cell, std::int64_t elements);

  Code code_;
  Tensors inputs_;
  /// The cell of each input.
  std::vector<std::weak_ptr<Cell>> sources_;
  std::vector<Value> values_;
  std::int64_t weight_ = 0;
};

}  // namespace winesap::python::pytorch
