/// The arguments of one op as PyTorch's dispatcher holds them, taken apart for the call cache.
#pragma once

#include "cells.hpp"

namespace winesap::python::pytorch {

/// It needs the graph lock, and points into the arguments.
class BoxedCall {
 public:
  /// False if the call is not one that could go onto the tape as it is.
  bool read(const libtorch::Operator& op, std::span<const libtorch::Value> arguments);
  /// Appends them to the key.
  void append_floats();

  /// Equal for calls that differ only in their elements and their floats. None begins another.
  Integers key;
  std::vector<double> floats;
  /// For each tensor of the device, its cell and its Geometry::identity.
  std::vector<Cell*> cells;
  std::vector<const void*> identities;

 private:
  bool add(const libtorch::Value& value);
  bool add_tensor(libtorch::TensorHandle tensor);
  bool add_host_tensor(libtorch::TensorHandle tensor, const dlpack::Description& description);
  template <class Range>
  void add_all(const Range& words);
};

}  // namespace winesap::python::pytorch
