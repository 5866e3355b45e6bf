/// Attention for a few queries, as in generation, where reading the keys and values is all the
/// work. Every thread has all the threadgroup's rows. Teams take the keys in turn, straight from
/// memory, each with an online softmax of its own, and those are merged at the end.
#include <algorithm>
#include <bit>

#include "gpu/kernels/attention_block.hpp"
#include "gpu/kernels/lane_sums.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

struct FewRowsLayout {
  /// The neighbouring threads that share out the features of a key, and the pieces of each.
  std::uint32_t members = 1;
  std::uint32_t pieces = 1;
  /// The neighbouring threads that shuffles reach.
  std::uint32_t lanes = 1;
  BlockShape shape;

  std::uint32_t teams() const { return shape.threads / members; }
  /// Of shared memory, for what `OnlineSoftmax::state` gives one thread.
  std::uint32_t state_entries() const { return shape.rows * pieces + divide_up(shape.rows, 2U); }
};

FewRowsLayout lay_out_few_rows(const Machine& machine, const compiler::Group& group) {
  const Profile::Attention& tuned = machine.profile.attention;
  const std::uint32_t features = feature_count(group);
  FewRowsLayout layout;
  layout.lanes = machine.allows(Variant::Shuffles) ? machine.capabilities.subgroup_width : 1;
  layout.members =
      std::min(std::bit_ceil(divide_up(features, tuned.few_thread_features)), layout.lanes);
  layout.pieces = divide_up(features / 4, layout.members);
  layout.shape.rows = static_cast<std::uint32_t>(
      std::min<std::int64_t>(group.rows.upper_bound(), tuned.few_thread_rows));
  // One team of each subgroup leaves its state in shared memory.
  const std::uint32_t team_bytes = layout.members * layout.state_entries() * 16;
  const std::uint32_t subgroups =
      std::bit_floor(machine.capabilities.shared_memory_bytes / 2 / team_bytes);
  layout.shape.threads = std::min(subgroups * layout.lanes, machine.group_threads());
  layout.shape.stage = layout.teams() * (machine.unrolls ? tuned.keys_in_flight : 1);
  return layout;
}

class FewRowsAttention {
 public:
  FewRowsAttention(const Request& request, const FewRowsLayout& layout)
      : layout_(layout),
        width_(4 * layout.pieces),
        block_(request, layout.shape),
        code_(block_.writer().code()),
        team_(code_.thread_id() / layout.members),
        own_(
            interleaved_pieces(code_.thread_id() % layout.members, layout.members, layout.pieces)) {
    block_.take_rows({code_.u32(0), stepped_offsets(layout.shape.rows)});
  }

  LaunchKernel write() {
    const Values queries = block_.load_rows(own_, 0);
    const Locals sums = filled(queries.size(), code_.f32(0));
    const OnlineSoftmax softmax(code_, layout_.shape.rows, {});
    const std::uint32_t teams = layout_.teams();
    const StageRange range = block_.find_stages(1);
    code_.loop(range.first, range.end, 1, [&](Value stage) {
      const StageScores at{stage, {team_, stepped_offsets(layout_.shape.stage / teams, teams)}};
      Evaluation lines = block_.at_lines(at, &own_);
      lines.preload({block_.streamed_operand(0), block_.streamed_operand(1)});
      const Values scores =
          block_.scores(at, multiply(queries, lines.values(block_.streamed_operand(0))));
      Values shrunk = read(sums);
      const Values powers = softmax.add(scores, shrunk);
      assign(sums, weigh(shrunk, powers, lines.values(block_.streamed_operand(1))));
    });
    merge_and_store(softmax, sums);
    return block_.finish();
  }

 private:
  void merge_and_store(const OnlineSoftmax& softmax, const Locals& sums) {
    for (std::uint32_t step = layout_.members; step < layout_.lanes; step *= 2) {
      Values other = softmax.state(read(sums));
      for (Value& value : other) value = shuffle_xor(value, step);
      assign(sums, softmax.absorb(read(sums), other));
    }
    const std::uint32_t subgroups = layout_.shape.threads / layout_.lanes;
    const std::uint32_t entries = layout_.state_entries();
    const int array =
        code_.add_shared_array({ir::Element::F32, 4}, subgroups * entries * layout_.members);
    const auto place = [&](Value subgroup, std::uint32_t entry) {
      return subgroup * (entries * layout_.members) + own_.first + entry * layout_.members;
    };
    code_.when(code_.thread_id() % layout_.lanes < layout_.members, [&] {
      Values state = softmax.state(read(sums));
      state.resize(std::size_t{4} * entries, code_.f32(0));
      for (std::uint32_t entry = 0; entry < entries; ++entry) {
        const auto first = state.begin() + 4 * entry;
        code_.shared_store(array, place(code_.thread_id() / layout_.lanes, entry),
                           ir::make_vector({first, first + 4}));
      }
    });
    code_.barrier();
    code_.when(equal(team_, 0), [&] {
      code_.loop(1, subgroups, 1, [&](Value subgroup) {
        Values other;
        for (std::uint32_t entry = 0; entry < entries; ++entry) {
          const Value vector = code_.shared_load(array, place(subgroup, entry));
          for (int number = 0; number < 4; ++number) other.push_back(lane(vector, number));
        }
        assign(sums, softmax.absorb(read(sums), other));
      });
      block_.store_output(own_, read(sums), softmax, equal(code_.thread_id(), 0));
    });
  }

  /// For each row and each key, the whole dot product, in all the members.
  Values multiply(const Values& queries, const Values& keys) {
    Values dots;
    for (std::size_t row = 0; row < queries.size(); row += width_) {
      for (std::size_t key = 0; key < keys.size(); key += width_) {
        Value partial = queries[row] * keys[key];
        for (std::size_t place = 1; place < width_; ++place)
          partial = multiply_add(queries[row + place], keys[key + place], partial);
        dots.push_back(partial);
      }
    }
    return combine_in_team(block_.writer(), {layout_.members, 1}, Op::Add, dots);
  }

  Values weigh(Values sums, const Values& weights, const Values& values) const {
    auto weight = weights.begin();
    for (std::size_t row = 0; row < sums.size(); row += width_) {
      for (std::size_t key = 0; key < values.size(); key += width_, ++weight) {
        for (std::size_t place = 0; place < width_; ++place)
          sums[row + place] = multiply_add(*weight, values[key + place], sums[row + place]);
      }
    }
    return sums;
  }

  FewRowsLayout layout_;
  /// A thread's features in each row.
  std::size_t width_;
  AttentionBlock block_;
  ir::Builder& code_;
  Value team_;
  Pieces own_;
};

}  // namespace

LaunchKernel attend_with_few_rows(const Request& request) {
  return FewRowsAttention(request, lay_out_few_rows(*request.machine, request.groups[0])).write();
}

}  // namespace winesap::gpu::kernels
