/// Programs: fused groups in order, with a place for every buffer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/ir/group.hpp"
#include "graph/symbols.hpp"

namespace winesap::compiler {

/// Every buffer starts at a multiple of this, and a GPU may read it up to the next one.
constexpr std::uint64_t kBufferAlignment = 64;

struct ProgramBuffer {
  enum class Role : std::uint8_t {
    Input,      ///< Only read.
    State,      ///< An input that the program updates in place.
    Output,     ///< Allocated afresh for each run.
    Temporary,  ///< Lives at `offset_bytes` in the arena, or in its `lender`.
  };

  Role role = Role::Temporary;
  DType dtype = DType::Float32;
  Size elements = 0;
  Size offset_bytes = 0;
  /// An output that is first written after this temporary's last read, or -1.
  BufferId lender = -1;

  /// In the call in progress. A choice of the compiler's goes by `estimated_bytes`.
  std::uint64_t size_bytes() const {
    return static_cast<std::uint64_t>(elements.current()) * winesap::size_bytes(dtype);
  }
  std::uint64_t estimated_bytes() const {
    return static_cast<std::uint64_t>(elements.estimate()) * winesap::size_bytes(dtype);
  }
};

/// Groups that do not depend on each other, and start together.
struct Launch {
  std::vector<Group> groups;
  /// Whether all earlier launches must finish first. If not, this one may run beside those since
  /// the last barrier.
  bool barrier = true;
};

struct Program {
  /// The inputs come first, in their order.
  std::vector<ProgramBuffer> buffers;
  std::vector<Launch> launches;
  /// The buffer of each result.
  std::vector<BufferId> outputs;
  Size arena_size = 0;
  /// Null if every size is fixed.
  std::shared_ptr<Symbols> symbols = nullptr;

  /// In the call in progress.
  std::uint64_t arena_bytes() const { return static_cast<std::uint64_t>(arena_size.current()); }
};

/// The memory that a run holds: inputs, outputs and the arena.
std::uint64_t peak_bytes(const Program& program);

std::string to_string(const Program& program);

}  // namespace winesap::compiler
