/// The arguments of one op, taken apart into their structure, their integers and their floats.
#pragma once

#include "cells.hpp"

namespace winesap::python::pytorch {

/// How an op's arguments are read.
struct Signature {
  /// A set of the positions and keywords whose integers are structure, as axes and flags are.
  nb::object fixed;
  /// The positions of those that it writes.
  std::vector<std::size_t> writes;
  /// Whether floats are data. Otherwise they are structure.
  bool takes_numbers = false;
};

/// What an argument is, or an item of a list among them.
enum class Leaf : std::uint8_t { Constant, Tensor, Integer, Number };

struct TensorArgument {
  nb::handle tensor;
  const void* identity;
  Cell* cell;
  View view;
  bool is_written = false;
  bool is_excerpt = false;
};

/// Whether it is a small view from within a stored tensor. See Arguments::excerpts.
bool is_excerpt(const Cell& cell, const Geometry& geometry);

/// It needs the graph lock.
class Arguments {
 public:
  /// `constants` numbers the objects that are structure, such as dtypes and strings.
  Arguments(const Signature& signature, nb::dict& constants, const nb::tuple& positional,
            const nb::dict& named);

  /// False if a tensor is of another device, has another dtype than its cell, or is an excerpt.
  bool can_be_recorded() const { return is_usual_ && excerpts().empty(); }
  /// The small views that are read from within stored tensors, as a batch is from a data set. They
  /// are copied apart from the tape, or each range of offsets would compile a whole step again.
  std::vector<nb::handle> excerpts() const;

  /// Equal for calls that differ only in their elements and in what follows here.
  std::string structure;
  std::vector<Leaf> leaves;
  std::vector<TensorArgument> tensors;
  /// For the shape rule: the lengths of the tensors, and the integer arguments.
  Integers sizes;
  /// For the tape: the integers of the views, and the integer arguments.
  Integers integers;
  std::vector<double> numbers;

 private:
  /// `name` is the position or the keyword of the argument that the value is part of.
  void add(nb::handle value, nb::handle name, bool is_written);
  void add_tensor(nb::handle tensor, bool is_written);
  void add_float(double value);
  void add_integer(std::int64_t value, nb::handle name);
  void add_object(nb::handle value);

  const Signature& signature_;
  nb::dict& constants_;
  bool is_usual_ = true;
};

}  // namespace winesap::python::pytorch
