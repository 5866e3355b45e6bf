/// Compares what a device computed with what it should have.
#pragma once

#include <string>
#include <vector>

#include "verify/array.hpp"

namespace winesap::verify {

/// Reads `actual`, and describes the results that are further from `expected` than its slack
/// allows. Empty if there are none.
std::string describe_differences(const Tensors& actual, const std::vector<Array>& expected);

/// The share of elements whose slack is so wide that a wrong value would pass.
double undecided_share(const Array& expected);

}  // namespace winesap::verify
