#include "backend/interruptible_launches.hpp"

namespace winesap {

InterruptibleLaunches find_interruptible_launches(const compiler::Program& program,
                                                  std::uint64_t budget_bytes) {
  InterruptibleLaunches found;
  std::uint64_t saved_bytes = 0;
  for (const compiler::Launch& launch : program.launches) {
    std::vector<compiler::BufferId> written;
    for (const compiler::Group& group : launch.groups) {
      for (const compiler::BufferId id : stored_buffers(group)) {
        if (program.buffers[id].role != compiler::ProgramBuffer::Role::State) continue;
        written.push_back(id);
        saved_bytes += program.buffers[id].size_bytes();
      }
    }
    if (saved_bytes > budget_bytes) break;
    found.saved.insert(found.saved.end(), written.begin(), written.end());
    ++found.count;
  }
  return found;
}

}  // namespace winesap
