/// Attention in registers. A team of threads shares out the features of a few rows, and takes as
/// many others in a round as it has members.
///
/// In turn t, member m works on the other m xor t. Its partial matmul then belongs to the member
/// that a shuffle by t reaches, so each member ends with one whole score, and no thread repeats
/// another's exponential. The weights go back the same way.
#include <bit>
#include <cmath>

#include "gpu/kernels/attention_walk.hpp"
#include "gpu/kernels/lane_sums.hpp"
#include "gpu/kernels/maths.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

using Walk = compiler::Attention::Walk;
using Locals = std::vector<ir::Local>;

/// More threads with fewer features each are quicker, until their shuffles take over.
constexpr std::uint32_t kFewestThreadFeatures = 8;
constexpr std::uint32_t kMostThreadFeatures = 16;
constexpr std::uint32_t kLargestTeam = 8;

struct RegisterLayout {
  /// Its members lie as far apart as the subgroup allows, so that neighbours read the same entries.
  Team team;
  /// Of a thread: its rows, and its pieces of four features in each.
  std::uint32_t rows = 1;
  std::uint32_t pieces = 1;
  /// The rounds between one rescaling of the forward sums and the next.
  std::uint32_t rounds = 1;
  WalkShape shape;
};

std::uint32_t widest_team(const Machine& machine) {
  const bool shuffles = machine.allows(Variant::Shuffles);
  return shuffles ? std::min(machine.capabilities.subgroup_width, kLargestTeam) : 1;
}

RegisterLayout lay_out_registers(const Machine& machine, const compiler::Group& group) {
  const auto features = static_cast<std::uint32_t>(group.columns);
  const bool is_forward = group.attention.walk == Walk::Forward;
  const std::uint32_t members =
      std::min(std::bit_ceil(divide_up(features, kFewestThreadFeatures)), widest_team(machine));
  RegisterLayout layout;
  layout.team = {members, members > 1 ? machine.capabilities.subgroup_width / members : 1};
  layout.pieces = divide_up(features / 4, members);
  layout.rows = machine.unrolls && machine.allows(Variant::LargeThreadTiles) ? 2 : 1;
  // A stage of more than 8 KiB would keep other groups off the core.
  const std::uint32_t stage = features <= 64 ? 16 : 8;
  layout.rounds = is_forward && machine.unrolls ? stage / members : 1;
  constexpr std::uint32_t kThreads = 128;
  layout.shape = {.threads = kThreads,
                  .rows = kThreads / members * layout.rows,
                  .stage = stage,
                  .features = 4 * layout.pieces * members,
                  .line_entries = layout.pieces * members};
  return layout;
}

class RegisterAttention {
 public:
  RegisterAttention(const Request& request, const RegisterLayout& layout)
      : layout_(layout),
        members_(layout.team.count),
        width_(4 * layout.pieces),
        walk_(request, layout.shape),
        code_(walk_.writer().code()),
        member_(code_.thread_id() / layout.team.stride % members_) {
    const std::uint32_t stride = layout.team.stride;
    const Value team =
        code_.thread_id() / (stride * members_) * stride + code_.thread_id() % stride;
    walk_.take_rows(team * layout.rows, layout.rows);
  }

  LaunchKernel write() {
    walk_.attention().walk == Walk::Forward ? write_forward() : write_backward();
    return walk_.finish();
  }

 private:
  Evaluation own_points() { return walk_.at_features(member_, members_, layout_.pieces); }

  Locals filled(std::size_t count, double number) {
    Locals locals;
    while (locals.size() < count) locals.emplace_back(code_.f32(number));
    return locals;
  }

  static Values read(const Locals& locals) {
    Values values;
    for (const ir::Local& local : locals) values.push_back(local.get());
    return values;
  }

  static void assign(const Locals& locals, const Values& values) {
    for (std::size_t place = 0; place < locals.size(); ++place) locals[place].set(values[place]);
  }

  /// Calls `body` with the first line of each few rounds, and the thread's pairs in them.
  void for_each_chunk(const std::function<void(Value, Evaluation&)>& body) {
    std::vector<std::uint32_t> offsets;
    while (offsets.size() < layout_.rounds) offsets.push_back(offsets.size() * members_);
    walk_.for_each_stage(2, [&](Value stage) {
      code_.loop(0, layout_.shape.stage, layout_.rounds * members_, [&](Value line) {
        Evaluation pairs =
            walk_.at_others(stage * layout_.shape.stage + line + member_, 1, offsets);
        body(line, pairs);
      });
    });
  }

  /// The thread's features of the other that it works on in a turn of the round at `line`.
  Values staged_features(int which, Value line, std::uint32_t round, std::uint32_t turn) {
    const WalkShape& shape = layout_.shape;
    const Value start = (member_ ^ turn) * shape.line_entries + member_ + line * shape.line_entries;
    Values elements;
    for (std::uint32_t piece = 0; piece < layout_.pieces; ++piece) {
      const std::uint32_t offset =
          (which * shape.stage + round * members_) * shape.line_entries + piece * members_;
      const Value entry = code_.shared_load(walk_.staged(), start + offset);
      for (int number = 0; number < 4; ++number) elements.push_back(lane(entry, number));
    }
    return elements;
  }

  Value from_member(Value x, std::uint32_t turn) const {
    return turn == 0 ? x : shuffle_xor(x, turn * layout_.team.stride);
  }

  /// For each row and each round, the whole matmul with this member's other.
  Values multiply(const Values& own, int which, Value line) {
    Values matmuls(std::size_t{layout_.rows} * layout_.rounds);
    for (std::uint32_t step = 0; step < layout_.rounds * members_; ++step) {
      const std::uint32_t round = step / members_;
      const std::uint32_t turn = step % members_;
      const Values other = staged_features(which, line, round, turn);
      for (std::size_t row = 0; row < layout_.rows; ++row) {
        Value partial = own[row * width_] * other[0];
        for (std::size_t place = 1; place < width_; ++place)
          partial = multiply_add(own[row * width_ + place], other[place], partial);
        Value& matmul = matmuls[row * layout_.rounds + round];
        matmul = turn == 0 ? partial : matmul + from_member(partial, turn);
      }
    }
    return matmuls;
  }

  /// Adds each other's features to `sums`, by the weights that the members hold.
  Values weigh(Values sums, const Values& weights, int which, Value line) {
    for (std::uint32_t step = 0; step < layout_.rounds * members_; ++step) {
      const std::uint32_t round = step / members_;
      const std::uint32_t turn = step % members_;
      const Values other = staged_features(which, line, round, turn);
      for (std::size_t row = 0; row < layout_.rows; ++row) {
        const Value weight = from_member(weights[row * layout_.rounds + round], turn);
        for (std::size_t place = 0; place < width_; ++place) {
          Value& sum = sums[row * width_ + place];
          sum = multiply_add(weight, other[place], sum);
        }
      }
    }
    return sums;
  }

  /// Raises each row's largest score, and gives the factor by which what it has summed shrinks.
  Values raise_peaks(const Locals& largest, const Values& scores) {
    Values raised = read(largest);
    for (std::size_t point = 0; point < scores.size(); ++point)
      raised[point / layout_.rounds] = maximum(raised[point / layout_.rounds], scores[point]);
    Values factors;
    for (std::size_t row = 0; row < raised.size(); ++row) {
      for (std::uint32_t turn = 1; turn < members_; turn *= 2)
        raised[row] = maximum(raised[row], from_member(raised[row], turn));
      factors.push_back(maths::exp(largest[row].get() - usable_peak(raised[row])));
    }
    assign(largest, raised);
    return factors;
  }

  void write_forward() {
    Evaluation points = own_points();
    const Values queries = walk_.own_operand(points, 0);
    const Locals sums = filled(queries.size(), 0);
    const Locals largest = filled(layout_.rows, -HUGE_VAL);
    const Locals totals = filled(layout_.rows, 0);
    for_each_chunk([&](Value line, Evaluation& pairs) {
      Values powers = walk_.scores(pairs, multiply(queries, 0, line));
      const Values factors = raise_peaks(largest, powers);
      Values shrunk = read(sums);
      for (std::size_t place = 0; place < shrunk.size(); ++place)
        shrunk[place] = shrunk[place] * factors[place / width_];
      for (std::size_t row = 0; row < layout_.rows; ++row) {
        const Value peak = usable_peak(largest[row].get());
        Value total = totals[row].get() * factors[row];
        for (Value& power : std::span(powers).subspan(row * layout_.rounds, layout_.rounds)) {
          power = maths::exp(power - peak);
          total = total + power;
        }
        totals[row].set(total);
      }
      assign(sums, weigh(shrunk, powers, 1, line));
    });
    const Values whole = combine_in_team(walk_.writer(), layout_.team, Op::Add, read(totals));
    walk_.store_output(points, read(sums), whole);
    Values peaks;
    for (const ir::Local& row : largest) peaks.push_back(usable_peak(row.get()));
    code_.when(equal(member_, 0), [&] { walk_.store_statistics(peaks, whole); });
  }

  void write_backward() {
    Evaluation points = own_points();
    const std::array own{walk_.own_operand(points, 0), walk_.own_operand(points, 1)};
    std::vector<Locals> sums{filled(own[0].size(), 0)};
    if (walk_.attention().walk == Walk::KeyGradients) sums.push_back(filled(own[1].size(), 0));
    for_each_chunk([&](Value line, Evaluation& pairs) {
      const Values scores = walk_.scores(pairs, multiply(own[0], 0, line));
      const GradientWeights weights =
          walk_.gradient_weights(pairs, scores, multiply(own[1], 1, line));
      if (sums.size() > 1) assign(sums[1], weigh(read(sums[1]), weights.shares, 1, line));
      assign(sums[0], weigh(read(sums[0]), weights.slopes, 0, line));
    });
    std::vector<Values> gradients;
    for (const Locals& operand : sums) gradients.push_back(read(operand));
    walk_.store_gradients(points, gradients);
  }

  RegisterLayout layout_;
  std::uint32_t members_;
  /// A thread's features in each row.
  std::size_t width_;
  AttentionWalk walk_;
  ir::Builder& code_;
  Value member_;
};

}  // namespace

bool can_attend_in_registers(const Machine& machine, std::int64_t features) {
  return features <= std::int64_t{widest_team(machine)} * kMostThreadFeatures;
}

LaunchKernel attend_in_registers(const Request& request) {
  return RegisterAttention(request, lay_out_registers(*request.machine, request.groups[0])).write();
}

}  // namespace winesap::gpu::kernels
