/// Places temporaries in one arena, largest first, each at the lowest offset that is free for its
/// whole life. Lives are counted in stages, since the launches between two barriers overlap.
#include <algorithm>

#include "compiler/passes.hpp"
#include "support/arithmetic.hpp"

namespace winesap::compiler {
namespace {

struct Life {
  int first_stage = -1;
  int last_stage = -1;

  bool overlaps(const Life& other) const {
    return first_stage <= other.last_stage && other.first_stage <= last_stage;
  }
};

std::vector<Life> find_lives(const Program& program) {
  std::vector<Life> lives(program.buffers.size());
  int stage = 0;
  for (const Launch& launch : program.launches) {
    stage += launch.barrier ? 1 : 0;
    for (const Group& group : launch.groups) {
      for (const BufferId buffer : stored_buffers(group)) lives[buffer] = {stage, stage};
      for (const BufferId buffer : loaded_buffers(group)) lives[buffer].last_stage = stage;
    }
  }
  return lives;
}

bool is_temporary(const ProgramBuffer& buffer) {
  return buffer.role == ProgramBuffer::Role::Temporary;
}

void forget_unused_buffers(Program& program) {
  const std::vector<Life> lives = find_lives(program);
  std::vector<BufferId> new_ids(lives.size());
  std::vector<ProgramBuffer> kept;
  for (std::size_t id = 0; id < lives.size(); ++id) {
    new_ids[id] = static_cast<BufferId>(kept.size());
    const ProgramBuffer& buffer = program.buffers[id];
    if (!is_temporary(buffer) || lives[id].first_stage >= 0) kept.push_back(buffer);
  }
  program.buffers = std::move(kept);
  for (BufferId& output : program.outputs) output = new_ids[output];
  for (Launch& launch : program.launches) {
    for (Group& group : launch.groups) rename_buffers(group, new_ids);
  }
}

/// Whole cache lines on every device, so that neighbours in the arena do not slow each other.
std::uint64_t footprint_bytes(const ProgramBuffer& buffer) {
  return round_up(buffer.size_bytes(), 4 * kBufferAlignment);
}

}  // namespace

void plan_memory(Program& program) {
  forget_unused_buffers(program);
  std::vector<ProgramBuffer>& buffers = program.buffers;
  const std::vector<Life> lives = find_lives(program);
  std::vector<BufferId> by_size;
  for (BufferId id = 0; id < std::ssize(buffers); ++id) {
    if (is_temporary(buffers[id])) by_size.push_back(id);
  }
  std::stable_sort(by_size.begin(), by_size.end(), [&](BufferId a, BufferId b) {
    return buffers[a].size_bytes() > buffers[b].size_bytes();
  });

  std::vector<BufferId> by_offset;
  for (const BufferId id : by_size) {
    const std::uint64_t size_bytes = footprint_bytes(buffers[id]);
    std::uint64_t offset = 0;
    for (const BufferId other : by_offset) {
      if (!lives[id].overlaps(lives[other])) continue;
      if (offset + size_bytes <= buffers[other].offset_bytes) break;
      offset = std::max(offset, buffers[other].offset_bytes + footprint_bytes(buffers[other]));
    }
    buffers[id].offset_bytes = offset;
    program.arena_bytes = std::max(program.arena_bytes, offset + size_bytes);
    const auto is_lower = [&](BufferId other) { return buffers[other].offset_bytes < offset; };
    by_offset.insert(std::partition_point(by_offset.begin(), by_offset.end(), is_lower), id);
  }
}

}  // namespace winesap::compiler
