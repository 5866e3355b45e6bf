/// Places temporaries in one arena, largest first, each at the lowest offset that is free for its
/// whole life. Lives are counted in stages, since the launches between two barriers overlap.
///
/// Outputs are allocated when a run starts, but most are written late, as a step's gradients are.
/// Until then they lend their memory to temporaries that are alive at the arena's fullest stage.
///
/// Sizes that vary count as their estimates. The places then only say which buffer lies above
/// which, and each offset is a formula: the highest end among the buffers beneath it.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "compiler/fuse/fusion_cost.hpp"
#include "compiler/passes.hpp"
#include "support/arithmetic.hpp"

namespace winesap::compiler {
namespace {

struct Life {
  int first_stage = -1;
  int last_stage = -1;
};

std::vector<Life> find_lives(const Program& program) {
  std::vector<Life> lives(program.buffers.size());
  int stage = 0;
  for (const Launch& launch : program.launches) {
    stage += launch.barrier ? 1 : 0;
    for (const Group& group : launch.groups) {
      for (const BufferId buffer : stored_buffers(group)) {
        Life& life = lives[buffer];
        life = {life.first_stage < 0 ? stage : life.first_stage, stage};
      }
      for (const BufferId buffer : loaded_buffers(group)) lives[buffer].last_stage = stage;
    }
  }
  return lives;
}

bool is_temporary(const ProgramBuffer& buffer) {
  return buffer.role == ProgramBuffer::Role::Temporary;
}

/// Gives the lives of the others.
std::vector<Life> forget_unused_buffers(Program& program, const std::vector<Life>& lives) {
  std::vector<Life> kept_lives;
  std::vector<BufferId> new_ids(lives.size());
  std::vector<ProgramBuffer> kept;
  for (std::size_t id = 0; id < lives.size(); ++id) {
    new_ids[id] = static_cast<BufferId>(kept.size());
    const ProgramBuffer& buffer = program.buffers[id];
    if (is_temporary(buffer) && lives[id].first_stage < 0) continue;
    kept.push_back({buffer.role, buffer.dtype, buffer.elements});
    kept_lives.push_back(lives[id]);
  }
  program.buffers = std::move(kept);
  for (BufferId& output : program.outputs) output = new_ids[output];
  for (Launch& launch : program.launches) {
    for (Group& group : launch.groups) rename_buffers(group, new_ids);
  }
  return kept_lives;
}

/// Whole cache lines on every device, so that neighbours in the arena do not slow each other.
Size footprint_bytes(const ProgramBuffer& buffer) {
  return round_up(buffer.elements * size_bytes(buffer.dtype), 4 * kBufferAlignment);
}

/// The temporaries that are alive when the most memory is in use, by the ends of their lives.
std::vector<BufferId> alive_at_peak(const Program& program, const std::vector<Life>& lives) {
  std::vector<BufferId> ids;
  std::vector<std::int64_t> held_bytes(program.launches.size() + 2);
  for (BufferId id = 0; id < std::ssize(lives); ++id) {
    if (!is_temporary(program.buffers[id])) continue;
    ids.push_back(id);
    const auto bytes = static_cast<std::int64_t>(program.buffers[id].estimated_bytes());
    held_bytes[lives[id].first_stage] += bytes;
    held_bytes[lives[id].last_stage + 1] -= bytes;
  }
  std::partial_sum(held_bytes.begin(), held_bytes.end(), held_bytes.begin());
  const auto peak = std::ranges::max_element(held_bytes) - held_bytes.begin();
  std::erase_if(ids, [&](BufferId id) {
    return peak < lives[id].first_stage || lives[id].last_stage < peak;
  });
  std::ranges::stable_sort(ids, {}, [&](BufferId id) { return lives[id].last_stage; });
  return ids;
}

/// Fills each large output in turn with the largest temporaries that fit and are dead by then.
void lend_outputs(Program& program, const std::vector<Life>& lives, const DeviceCosts& device) {
  std::vector<ProgramBuffer>& buffers = program.buffers;
  std::vector<BufferId> lenders = program.outputs;
  std::erase_if(lenders, [&](BufferId id) {
    return buffers[id].role != ProgramBuffer::Role::Output ||
           is_cached(device, buffers[id].elements);
  });
  if (lenders.empty()) return;
  std::ranges::stable_sort(lenders, {}, [&](BufferId id) { return lives[id].first_stage; });
  const std::vector<BufferId> alive = alive_at_peak(program, lives);
  auto next = alive.begin();
  std::multimap<std::int64_t, BufferId> dead;
  for (const BufferId lender : lenders) {
    for (; next != alive.end() && lives[*next].last_stage < lives[lender].first_stage; ++next)
      dead.emplace(footprint_bytes(buffers[*next]).upper_bound(), *next);
    const std::int64_t room_bytes =
        (buffers[lender].elements * size_bytes(buffers[lender].dtype)).lower_bound();
    std::int64_t used_bytes = 0;
    while (!dead.empty() && dead.begin()->first <= room_bytes - used_bytes) {
      const auto taken = dead.extract(std::prev(dead.upper_bound(room_bytes - used_bytes)));
      buffers[taken.mapped()].lender = lender;
      buffers[taken.mapped()].offset_bytes = std::exchange(used_bytes, used_bytes + taken.key());
    }
  }
}

/// Disjoint ranges of bytes, as the end for each start. Those that touch are joined.
class ByteRanges {
 public:
  void add(std::int64_t start, std::int64_t end) {
    auto range = ends_.upper_bound(start);
    if (range != ends_.begin() && std::prev(range)->second >= start) --range;
    while (range != ends_.end() && range->first <= end) {
      start = std::min(start, range->first);
      end = std::max(end, range->second);
      range = ends_.erase(range);
    }
    ends_.emplace_hint(range, start, end);
  }

  /// The lowest start, from `start` on, at which `size` bytes meet no range.
  std::int64_t first_gap(std::int64_t start, std::int64_t size) const {
    auto range = ends_.upper_bound(start);
    if (range != ends_.begin()) --range;
    for (; range != ends_.end() && range->first < start + size; ++range) {
      start = std::max(start, range->second);
    }
    return start;
  }

 private:
  std::map<std::int64_t, std::int64_t> ends_;
};

/// The bytes in use, in a segment tree over the stages.
class Occupancy {
 public:
  explicit Occupancy(int stages) : stages_(stages), nodes_(4 * static_cast<std::size_t>(stages)) {}

  /// Takes the lowest `size` bytes that are free for the whole life, and gives their start.
  std::int64_t take(const Life& life, std::int64_t size) {
    std::vector<const ByteRanges*> in_use;
    visit(life, [&](Node& node, bool is_within) {
      in_use.push_back(is_within ? &node.sometimes : &node.throughout);
    });
    std::int64_t start = 0;
    for (std::int64_t before = -1; start != before;) {
      before = start;
      for (const ByteRanges* ranges : in_use) start = ranges->first_gap(start, size);
    }
    visit(life, [&](Node& node, bool is_within) {
      node.sometimes.add(start, start + size);
      if (is_within) node.throughout.add(start, start + size);
    });
    return start;
  }

 private:
  struct Node {
    ByteRanges throughout;
    ByteRanges sometimes;
  };

  /// The nodes that together cover the life, which are within it, and those above them.
  template <class Visitor>
  void visit(const Life& life, const Visitor& visitor) {
    std::vector<std::pair<std::size_t, Life>> pending{{1, {0, stages_ - 1}}};
    while (!pending.empty()) {
      const auto [node, span] = pending.back();
      pending.pop_back();
      if (span.last_stage < life.first_stage || life.last_stage < span.first_stage) continue;
      const bool is_within =
          life.first_stage <= span.first_stage && span.last_stage <= life.last_stage;
      visitor(nodes_[node], is_within);
      if (is_within) continue;
      const int middle = (span.first_stage + span.last_stage) / 2;
      pending.push_back({2 * node, {span.first_stage, middle}});
      pending.push_back({2 * node + 1, {middle + 1, span.last_stage}});
    }
  }

  int stages_;
  std::vector<Node> nodes_;
};

/// Lays each buffer, from the lowest up, on those that it shares a stage with.
void stack(Program& program, const std::vector<BufferId>& by_offset,
           const std::vector<Life>& lives) {
  // From each stage up to the next entry's, the end of the topmost buffer so far.
  std::map<int, Size> skyline{{0, 0}};
  const auto split = [&](int stage) {
    return skyline.try_emplace(stage, std::prev(skyline.upper_bound(stage))->second).first;
  };
  for (const BufferId id : by_offset) {
    const auto first = split(lives[id].first_stage);
    const auto end = split(lives[id].last_stage + 1);
    Size offset = 0;
    for (auto part = first; part != end; ++part) offset = larger(offset, part->second);
    program.buffers[id].offset_bytes = offset;
    first->second = offset + footprint_bytes(program.buffers[id]);
    skyline.erase(std::next(first), end);
  }
  for (const auto& part : skyline) program.arena_size = larger(program.arena_size, part.second);
}

}  // namespace

void plan_memory(Program& program, const DeviceCosts& device) {
  const std::vector<Life> lives = forget_unused_buffers(program, find_lives(program));
  lend_outputs(program, lives, device);
  const std::vector<ProgramBuffer>& buffers = program.buffers;
  std::vector<BufferId> order;
  std::vector<std::uint64_t> estimates;
  for (BufferId id = 0; id < std::ssize(buffers); ++id) {
    if (is_temporary(buffers[id]) && buffers[id].lender < 0) order.push_back(id);
    estimates.push_back(buffers[id].estimated_bytes());
  }
  std::ranges::stable_sort(order, std::greater(), [&](BufferId id) { return estimates[id]; });

  Occupancy occupancy(static_cast<int>(program.launches.size()) + 1);
  std::vector<std::int64_t> starts(buffers.size());
  for (const BufferId id : order) {
    starts[id] = occupancy.take(lives[id], footprint_bytes(buffers[id]).estimate());
  }
  std::ranges::stable_sort(order, {}, [&](BufferId id) { return starts[id]; });
  stack(program, order, lives);
}

}  // namespace winesap::compiler
