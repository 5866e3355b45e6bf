#include "metal_double/compiler/kernels.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

namespace metal_double {
namespace {

/// In the order of Source.
constexpr auto kAttributeNames = std::to_array<std::string_view>(
    {"thread_position_in_grid", "thread_position_in_threadgroup", "threadgroup_position_in_grid",
     "threads_per_threadgroup", "threadgroups_per_grid", "threads_per_grid",
     "thread_index_in_threadgroup", "thread_index_in_simdgroup", "simdgroup_index_in_threadgroup",
     "simdgroups_per_threadgroup", "threads_per_simdgroup", "buffer", "threadgroup"});

Source source_named(const Tokens& tokens, int place) {
  if (tokens[place].is("thread_execution_width")) return Source::SimdWidth;
  const auto* found = std::find(kAttributeNames.begin(), kAttributeNames.end(), tokens[place].text);
  if (found == kAttributeNames.end()) {
    tokens.refuse(place, "unknown attribute '" + tokens[place].text + "'");
  }
  return static_cast<Source>(found - kAttributeNames.begin());
}

/// `attribute` is the place of its first [.
Parameter read_parameter(const Tokens& tokens, int start, int attribute) {
  Parameter parameter;
  parameter.source = source_named(tokens, attribute + 2);
  bool is_const = false;
  bool is_pointer = false;
  std::string space;
  for (int place = start; place < attribute - 1; ++place) {
    const Token& token = tokens[place];
    if (token.is_address_space()) space = token.text;
    is_const |= token.is("const") && !is_pointer;
    is_pointer |= token.is("*");
    parameter.is_reference |= token.is("&");
    if (token.is_any({"&", "const", "__restrict"})) continue;
    parameter.type += (parameter.type.empty() ? "" : " ") + token.text;
  }
  if (parameter.source < Source::Buffer) return parameter;

  const bool is_buffer = parameter.source == Source::Buffer;
  parameter.is_constant = space == "constant";
  parameter.is_written = !is_const && !parameter.is_constant;
  if (is_buffer ? space != "device" && space != "constant" : space != "threadgroup") {
    tokens.refuse(start, "this parameter's address space does not suit its attribute");
  }
  if (tokens[attribute + 4].kind != Token::Kind::Number) {
    tokens.refuse(start, "the attribute needs a number");
  }
  parameter.index = std::stoull(tokens[attribute + 4].text);
  if (parameter.index > 30) tokens.refuse(start, "the attribute's number must be between 0 and 30");
  return parameter;
}

void check_parameters(const Tokens& tokens, const Kernel& kernel) {
  std::set<std::pair<Source, std::uint64_t>> seen;
  std::set<int> widths;
  for (const Parameter& parameter : kernel.parameters) {
    if (!seen.emplace(parameter.source, parameter.index).second) {
      tokens.refuse(kernel.body_start, "two parameters have the same attribute");
    }
    if (parameter.source >= Source::Buffer) continue;
    const int width = component_count(parameter.type);
    const bool is_scalar = parameter.source >= kFirstScalarSource;
    if (!is_scalar) widths.insert(width);
    if (width > (is_scalar ? 1 : 3) ||
        (!parameter.type.starts_with("uint") && !parameter.type.starts_with("ushort"))) {
      tokens.refuse(kernel.body_start, "type '" + parameter.type + "' does not suit its attribute");
    }
  }
  if (widths.size() > 1) {
    tokens.refuse(kernel.body_start, "position and size inputs must have the same vector width");
  }
}

Kernel read_kernel(const Tokens& tokens, int keyword) {
  if (!tokens[keyword + 1].is("void") || !tokens[keyword + 3].is("(")) {
    tokens.refuse(keyword, "'kernel' is reserved for a function that returns void");
  }
  Kernel kernel;
  kernel.name = tokens[keyword + 2].text;
  const int end = tokens.closing(keyword + 3);
  for (int start = keyword + 4; start < end;) {
    const int attribute = tokens.find(start, {"[", ",", ")"});
    if (!tokens[attribute].is("[") || !tokens[attribute + 1].is("[")) {
      tokens.refuse(start, "each parameter of a kernel needs an attribute, such as [[buffer(n)]]");
    }
    kernel.parameters.push_back(read_parameter(tokens, start, attribute));
    start = tokens.closing(attribute) + 2;
  }
  kernel.body_start = end + 1;
  kernel.body_end = tokens.closing(kernel.body_start);
  check_parameters(tokens, kernel);
  return kernel;
}

}  // namespace

std::uint64_t Kernel::threadgroup_bytes() const {
  // Each variable starts at a multiple of 16.
  return std::accumulate(
      variable_bytes.begin(), variable_bytes.end(), std::uint64_t{0},
      [](std::uint64_t total, std::uint64_t size) { return total + ((size + 15) / 16 * 16); });
}

std::vector<Kernel> find_kernels(const Tokens& tokens) {
  std::vector<Kernel> kernels;
  for (int place = 0; place < tokens.size(); ++place) {
    if (tokens[place].is("kernel")) kernels.push_back(read_kernel(tokens, place));
  }
  return kernels;
}

int component_count(const std::string& type) {
  return !type.empty() && type.back() >= '2' && type.back() <= '4' ? type.back() - '0' : 1;
}

}  // namespace metal_double
