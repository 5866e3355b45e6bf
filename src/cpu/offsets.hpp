/// An Index, arranged so that its values over a box come cheaply: as runs with a constant stride.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/ir/index.hpp"
#include "cpu/kernels/kernels.hpp"
#include "cpu/nest.hpp"

namespace winesap::cpu {

/// A constant, plus a stride or a table for each axis, plus terms that fit neither. Those last are
/// worked out afresh for each run, which is slow but rare.
class Offsets {
 public:
  Offsets() = default;
  /// The index is over the axes of `whole`.
  Offsets(const compiler::Index& index, const Box& whole);
  /// The index is over the axes of the group.
  Offsets(const compiler::Index& index, const Nest& nest);

  std::uint64_t axis_bits() const { return axis_bits_; }
  /// Whether the value is a sum of a part for each axis.
  bool is_separable() const { return mixed_.is_constant(); }
  bool is_linear_in(int axis) const { return ((uneven_bits_ >> axis) & 1U) == 0; }
  bool is_contiguous_along(int axis) const { return is_linear_in(axis) && strides_[axis] == 1; }
  std::int64_t constant() const { return constant_; }
  std::int64_t stride(int axis) const { return strides_[axis]; }

  /// One axis's part of the value.
  std::int64_t along(int axis, std::int64_t position) const {
    const Table* const table = table_of(axis);
    return table != nullptr ? table->at(position) : position * strides_[axis];
  }
  void list_along(int axis, std::int64_t first, std::int64_t count, std::int64_t* parts) const;

  /// The value at the start of `box`, if it then counts up by one all through the box.
  std::optional<std::int64_t> contiguous_start(const Box& box) const {
    if (uneven_bits_ != 0) return std::nullopt;
    std::int64_t start = constant_;
    std::int64_t width = 1;
    for (int axis = box.rank - 1; axis >= 0; --axis) {
      if (box.size[axis] > 1 && strides_[axis] != width) return std::nullopt;
      width *= box.size[axis];
      start += box.start[axis] * strides_[axis];
    }
    return start;
  }

  /// The longest runs that cover `box` and do not extend along `broken_axes`, which is a set of
  /// bits. Sets the first of the axes that a run spans, and leaves the starts to `list_starts`.
  Runs find_runs(const Box& box, std::uint64_t broken_axes, int& run_axis) const;
  /// The value at the first point of each run.
  void list_starts(const Box& box, int run_axis, std::int64_t* starts) const;

  /// Whether 0 <= value < extent is certain over all of `box`.
  bool stays_below(const Box& box, std::int64_t extent) const;

 private:
  /// The values of one period, such as one image of a batch. Each further one adds `shift`.
  struct Table {
    std::unique_ptr<std::int64_t[]> values;
    std::int64_t period = 0;
    std::int64_t shift = 0;

    std::int64_t at(std::int64_t position) const {
      if (position < period) return values[position];
      return values[position % period] + position / period * shift;
    }
  };
  using Tables = std::array<Table, kMostAxes>;

  const Table* table_of(int axis) const {
    if (!tables_) return nullptr;
    const Table& table = (*tables_)[static_cast<std::size_t>(axis)];
    return table.period == 0 ? nullptr : &table;
  }
  void tabulate(int axis, const std::vector<compiler::Term>& terms, std::int64_t extent);
  void add_mixed(const Box& box, int run_axis, std::int64_t count, std::int64_t* starts) const;

  std::int64_t constant_ = 0;
  PerAxis strides_;
  /// Copies share them.
  std::shared_ptr<Tables> tables_;
  compiler::Index mixed_;
  std::uint64_t axis_bits_ = 0;
  /// The axes with a table or a mixed term.
  std::uint64_t uneven_bits_ = 0;
};

/// The memory of all the tables that this thread has ever made.
std::uint64_t tabulated_bytes();

}  // namespace winesap::cpu
