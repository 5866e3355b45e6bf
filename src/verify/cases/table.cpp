#include "verify/cases/table.hpp"

#include <utility>

#include "support/text.hpp"

namespace winesap::verify {

Family::Family(std::string name, std::vector<Case>& cases)
    : name_(std::move(name)), cases_(cases) {}

Case& Family::add(const std::string& name, std::vector<Input> inputs, Function function) const {
  return cases_.emplace_back(Case{name_ + name, std::move(inputs), std::move(function)});
}

std::string with_dtype(const std::string& name, DType dtype) {
  return text("{}, {}", name, to_string(dtype));
}

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  add_elementwise_cases({"elementwise/", cases});
  add_special_value_cases({"special/", cases});
  add_dtype_cases({"dtype/", cases});
  add_view_cases({"view/", cases});
  add_reduction_cases({"reduction/", cases});
  add_matmul_cases({"matmul/", cases});
  add_convolution_cases({"convolution/", cases});
  add_pooling_cases({"pooling/", cases});
  add_indexing_cases({"indexing/", cases});
  add_ordering_cases({"ordering/", cases});
  add_random_cases({"random/", cases});
  add_autodiff_cases({"autodiff/", cases});
  add_composed_cases({"composed/", cases});
  add_numerics_cases({"numerics/", cases});
  add_vision_cases({"vision/", cases});
  add_control_cases({"control/", cases});
  add_sequence_cases({"sequence/", cases});
  add_attention_cases({"attention/", cases});
  add_large_cases({std::string(kLargeFamily), cases});
  return cases;
}

}  // namespace winesap::verify
