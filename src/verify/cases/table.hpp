/// The table of op cases, a file for each family.
///
/// Each kernel takes a GPU's driver tens of milliseconds to compile, so a case returns several
/// results where it can.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "verify/case.hpp"
#include "winesap/ops.hpp"

namespace winesap::verify {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Adds cases to the table under one family's name.
class Family {
 public:
  Family(std::string name, std::vector<Case>& cases);

  /// The reference is valid until the next case is added.
  Case& add(const std::string& name, std::vector<Input> inputs, Function function) const;

 private:
  std::string name_;
  std::vector<Case>& cases_;
};

/// "name, dtype".
std::string with_dtype(const std::string& name, DType dtype);

void add_elementwise_cases(const Family& family);
void add_special_value_cases(const Family& family);
void add_dtype_cases(const Family& family);
void add_view_cases(const Family& family);
void add_reduction_cases(const Family& family);
void add_matmul_cases(const Family& family);
void add_convolution_cases(const Family& family);
void add_pooling_cases(const Family& family);
void add_indexing_cases(const Family& family);
void add_ordering_cases(const Family& family);
void add_random_cases(const Family& family);
void add_autodiff_cases(const Family& family);
void add_composed_cases(const Family& family);
void add_numerics_cases(const Family& family);
void add_vision_cases(const Family& family);
void add_control_cases(const Family& family);
void add_sequence_cases(const Family& family);
void add_attention_cases(const Family& family);
void add_large_cases(const Family& family);

}  // namespace winesap::verify
