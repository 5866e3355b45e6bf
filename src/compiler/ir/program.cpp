#include "compiler/ir/program.hpp"

#include "support/text.hpp"

namespace winesap::compiler {
namespace {

std::string describe_role(const ProgramBuffer& buffer) {
  switch (buffer.role) {
    case ProgramBuffer::Role::Input: return "input";
    case ProgramBuffer::Role::State: return "updated in place";
    case ProgramBuffer::Role::Output: return "output";
    case ProgramBuffer::Role::Temporary: break;
  }
  if (buffer.lender >= 0) return text("in b{} at {}", buffer.lender, buffer.offset_bytes);
  return text("in the arena at {}", buffer.offset_bytes);
}

}  // namespace

std::uint64_t peak_bytes(const Program& program) {
  std::uint64_t total = program.arena_bytes();
  for (const ProgramBuffer& buffer : program.buffers) {
    if (buffer.role != ProgramBuffer::Role::Temporary) total += buffer.size_bytes();
  }
  return total;
}

std::string to_string(const Program& program) {
  std::string lines =
      text("{} launch{}, an arena of {}, a peak of {}\n", program.launches.size(),
           program.launches.size() == 1 ? "" : "es", describe_bytes(program.arena_bytes()),
           describe_bytes(peak_bytes(program)));
  for (std::size_t id = 0; id < program.buffers.size(); ++id) {
    const ProgramBuffer& buffer = program.buffers[id];
    lines += text("b{}: {}[{}], {}\n", id, to_string(buffer.dtype), to_formula(buffer.elements),
                  describe_role(buffer));
  }
  for (std::size_t number = 0; number < program.launches.size(); ++number) {
    const Launch& launch = program.launches[number];
    lines += text("\nlaunch {}{}\n", number, launch.barrier ? ", behind a barrier" : "");
    for (const Group& group : launch.groups) lines += to_string(group);
  }
  const auto name = [](BufferId id) { return text("b{}", id); };
  return lines + text("\nresults: {}\n", join(program.outputs, ", ", name));
}

}  // namespace winesap::compiler
