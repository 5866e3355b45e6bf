/// The plain scalar reference. It works out pending tensors node by node with simple loops, and
/// shares nothing with the compiler or a back end. It is for checking only.
#pragma once

#include <vector>

#include "verify/array.hpp"

namespace winesap::verify {

struct Reference {
  std::vector<Array> arrays;
  /// Whether a device that runs this work must throw IndexError.
  bool index_error = false;
};

/// Call it before the tensors are read: a node that has run is taken as given. They stay pending.
Reference compute_reference(const Tensors& tensors);

}  // namespace winesap::verify
