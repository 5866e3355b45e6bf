/// Finds the kernel functions of a source, and where each of their parameters comes from.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "metal_double/compiler/tokens.hpp"

namespace metal_double {

/// The attribute of a parameter. Those before kFirstScalarSource have up to three components.
enum class Source : std::uint8_t {
  ThreadInGrid,
  ThreadInGroup,
  GroupInGrid,
  ThreadsPerGroup,
  GroupsPerGrid,
  ThreadsPerGrid,
  IndexInGroup,
  IndexInSimdGroup,
  SimdGroupInGroup,
  SimdGroupsPerGroup,
  SimdWidth,
  Buffer,
  Threadgroup,
};
constexpr Source kFirstScalarSource = Source::IndexInGroup;

struct Parameter {
  Source source = Source::Buffer;
  /// The number in a buffer's or threadgroup memory's attribute.
  std::uint64_t index = 0;
  /// The tokens before the name, less any final &.
  std::string type;
  bool is_reference = false;
  bool is_constant = false;
  bool is_written = false;
};

struct Kernel {
  std::uint64_t threadgroup_bytes() const;

  std::string name;
  std::vector<Parameter> parameters;
  /// The places of the braces around its body.
  int body_start = 0;
  int body_end = 0;

  // Known once it is compiled:
  /// Takes a pointer for each parameter: to the memory, or to three unsigned numbers.
  void (*entry)(void* const*) = nullptr;
  /// The size of each threadgroup variable that its body declares.
  std::vector<std::uint64_t> variable_bytes;
};

/// Throws CompileError if a signature breaks a rule.
std::vector<Kernel> find_kernels(const Tokens& tokens);

/// The components of "uint3", or 1 for "uint".
int component_count(const std::string& type);

}  // namespace metal_double
