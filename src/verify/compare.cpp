#include "verify/compare.hpp"

#include <algorithm>
#include <cmath>

#include "graph/scalar.hpp"
#include "support/text.hpp"

namespace winesap::verify {
namespace {

constexpr std::size_t kElementsShown = 3;
constexpr std::size_t kResultsShown = 6;

bool agrees(const Element& actual, const Element& expected, DType dtype) {
  if (expected.slack == kAnything) return true;
  if (!is_floating(dtype)) return actual.value == expected.value;
  return distance(actual.real(), expected.real()) <= expected.slack;
}

std::string describe_type(const Array& array) {
  return text("{}{}", to_string(array.dtype), to_string(array.shape));
}

std::string describe_difference(const Array& actual, const Array& expected) {
  if (actual.shape != expected.shape || actual.dtype != expected.dtype) {
    return text("is {}, not {}", describe_type(actual), describe_type(expected));
  }
  std::size_t wrong = 0;
  std::vector<std::string> examples;
  for (std::size_t i = 0; i < actual.elements.size(); ++i) {
    const Element& right = expected.elements[i];
    if (agrees(actual.elements[i], right, actual.dtype) || ++wrong > kElementsShown) continue;
    examples.push_back(text("{} is {}, not {}{}", to_string(actual.position(i)),
                            to_string(actual.elements[i].value), to_string(right.value),
                            right.slack > 0 ? text(" within {:.2g}", right.slack) : ""));
  }
  if (wrong == 0) return {};
  return text("({}) has {} wrong of {}: {}", describe_type(actual), wrong, actual.elements.size(),
              join(examples, "; "));
}

}  // namespace

std::string describe_differences(const Tensors& actual, const std::vector<Array>& expected) {
  if (actual.size() != expected.size()) {
    return text("{} results, not {}", actual.size(), expected.size());
  }
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < actual.size() && lines.size() < kResultsShown; ++i) {
    const std::string difference = describe_difference(Array::read(actual[i]), expected[i]);
    if (!difference.empty()) lines.push_back(text("result {} {}", i, difference));
  }
  return join(lines, "\n");
}

double undecided_share(const Array& expected) {
  if (expected.elements.empty()) return 0;
  const auto undecided =
      std::count_if(expected.elements.begin(), expected.elements.end(), [](const Element& x) {
        return x.slack == kAnything || x.slack > std::max(std::abs(x.real()), 1.0) / 8;
      });
  return static_cast<double>(undecided) / static_cast<double>(expected.elements.size());
}

}  // namespace winesap::verify
