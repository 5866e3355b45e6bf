/// FlashAttention in registers, with an online softmax. A team of threads shares out the features
/// of a few rows, and takes as many lines of the stage in a round as it has members.
///
/// In step t of a round, member m works on line m xor t. Its partial dot product then belongs to
/// the member that a shuffle by t reaches, so each member ends with one whole score, and no thread
/// repeats another's exponential. The probabilities go back the same way.
///
/// The gradients' rows have two operands. Where a thread has no room for both, two teams take one
/// each and trade their dot products.
#include <bit>

#include "gpu/kernels/attention_stages.hpp"
#include "gpu/kernels/native_access.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

/// Dropout draws for this many keys at once.
constexpr std::uint32_t kShortestStage = 8;

struct RegisterLayout {
  std::uint32_t members = 1;
  /// The teams that work on the same rows.
  std::uint32_t teams = 1;
  /// Their members lie as far apart as the subgroup allows, so that neighbours read the same
  /// entries.
  std::uint32_t stride = 1;
  /// Of a thread: its rows, and its pieces of four features in each.
  std::uint32_t rows = 1;
  std::uint32_t pieces = 1;
  /// The rounds between one rescaling of the forward sums and the next.
  std::uint32_t rounds = 1;
  BlockShape shape;
};

std::uint32_t shuffling_lanes(const Machine& machine) {
  return machine.allows(Variant::Shuffles) ? machine.capabilities.subgroup_width : 1;
}

std::uint32_t widest_team(const Machine& machine) {
  return std::clamp(shuffling_lanes(machine) / 2, 1U, machine.profile.attention.largest_team);
}

/// A thread's registers for its rows' operands and sums.
std::uint32_t held_elements(const RegisterLayout& layout, AttentionPass pass) {
  return matmul_count(pass) * layout.rows * 4 * layout.pieces / layout.teams;
}

/// Each load from shared memory serves all of a thread's rows, but few threads hide no latency.
std::uint32_t wanted_thread_rows(const Machine& machine, const compiler::Group& group,
                                 std::uint32_t members) {
  const Profile::Attention& tuned = machine.profile.attention;
  if (!machine.unrolls || !machine.allows(Variant::LargeThreadTiles)) return 1;
  const bool is_wide = feature_count(group) > members * tuned.thread_features;
  const std::int64_t core_threads =
      (group.batches * group.rows).estimate() * members / machine.capabilities.compute_units;
  std::uint32_t rows = divide_up(tuned.thread_rows, is_wide ? 2U : 1U);
  while (rows > 1 && core_threads / rows < tuned.busy_threads * rows) rows /= 2;
  return rows;
}

RegisterLayout lay_out_registers(const Machine& machine, const compiler::Group& group) {
  const Profile::Attention& tuned = machine.profile.attention;
  const auto features = feature_count(group);
  const AttentionPass pass = attention_kernel(group.native).pass;
  const bool is_forward = pass == AttentionPass::Forward;
  RegisterLayout layout;
  layout.members =
      std::min(std::bit_ceil(divide_up(features, tuned.thread_features)), widest_team(machine));
  layout.pieces = divide_up(features / 4, layout.members);
  layout.rows = wanted_thread_rows(machine, group, layout.members);
  const auto is_crowded = [&] { return held_elements(layout, pass) > tuned.thread_elements; };
  if (!is_forward && is_crowded()) layout.teams = std::min(shuffling_lanes(machine), 2U);
  while (layout.rows > 1 && is_crowded()) layout.rows /= 2;
  layout.stride = shuffling_lanes(machine) / (layout.members * layout.teams);

  const std::uint32_t lines = std::clamp(std::bit_floor(tuned.stage_features / features),
                                         kShortestStage, 2 * kShortestStage);
  const std::uint32_t stage = std::max(layout.members, lines);
  const std::uint32_t chunk = is_forward && machine.unrolls ? tuned.chunk_lines : 1;
  layout.rounds = std::clamp(chunk, layout.members, stage) / layout.members;
  const std::uint32_t threads = tuned.threads;
  layout.shape = {threads, threads / (layout.members * layout.teams) * layout.rows, stage};
  return layout;
}

class RegisterAttention {
 public:
  RegisterAttention(const Request& request, const RegisterLayout& layout)
      : layout_(layout),
        block_(request, layout.shape),
        code_(block_.writer().code()),
        lane_(code_.thread_id() / layout.stride % (layout.members * layout.teams)),
        member_(lane_ % layout.members),
        own_(interleaved_pieces(member_, layout.members, layout.pieces)) {
    const std::uint32_t span = layout.stride * layout.members * layout.teams;
    const Value team = code_.thread_id() / span * layout.stride + code_.thread_id() % layout.stride;
    block_.take_rows({team, stepped_offsets(layout.rows), layout.rows});
    stages_.emplace(block_, LineShape{.features = line_entries() * 4});
  }

  LaunchKernel write() {
    if (block_.kernel().pass == AttentionPass::Forward) {
      write_forward();
    } else {
      has_key_rows(block_.kernel().pass) ? write_key_gradients() : write_query_gradient();
    }
    return block_.finish();
  }

 private:
  /// The few rounds from line `line` of the stage on.
  struct Chunk {
    Value line;
    StageScores at;
  };

  std::uint32_t line_entries() const { return layout_.pieces * layout_.members; }

  void for_each_chunk(const std::function<void(const Chunk&)>& body) {
    const std::vector<std::uint32_t> offsets = stepped_offsets(layout_.rounds, layout_.members);
    stages_->for_each([&](Value stage) {
      code_.loop(0, layout_.shape.stage, layout_.rounds * layout_.members,
                 [&](Value line) { body({line, {stage, {line + member_, offsets}}}); });
    });
  }

  /// The thread's features of the line that it works on in step `number` of the chunk.
  Values staged_features(Value which, const Pieces& own, const Chunk& chunk, std::uint32_t number) {
    const std::uint32_t step = number % layout_.members;
    const Value start = (which * layout_.shape.stage + (member_ ^ step)) * line_entries() +
                        own.first + chunk.line * line_entries();
    Values elements;
    for (const std::uint32_t piece : own.starts) {
      const Value index = start + ((number - step) * line_entries() + piece);
      const Value entry = code_.shared_load(stages_->array(), index);
      for (int place = 0; place < 4; ++place) elements.push_back(lane(entry, place));
    }
    return elements;
  }

  Value from_member(Value x, std::uint32_t step) const {
    return step == 0 ? x : shuffle_xor(x, step * layout_.stride);
  }

  /// For each row and each round, the whole dot product with this member's line.
  Values multiply(const Values& rows, Value which, const Chunk& chunk) {
    Values dots(std::size_t{layout_.rows} * layout_.rounds);
    for (std::uint32_t number = 0; number < layout_.rounds * layout_.members; ++number) {
      const std::uint32_t step = number % layout_.members;
      const Values staged = staged_features(which, own_, chunk, number);
      // The rows take turns, so that no multiply-add waits for the one just before it.
      Values partials(layout_.rows);
      for (std::size_t place = 0; place < staged.size(); ++place) {
        for (std::size_t row = 0; row < layout_.rows; ++row) {
          const Value own = rows[row * staged.size() + place];
          partials[row] =
              place == 0 ? own * staged[0] : multiply_add(own, staged[place], partials[row]);
        }
      }
      for (std::size_t row = 0; row < layout_.rows; ++row) {
        Value& dot = dots[row * layout_.rounds + number / layout_.members];
        dot = step == 0 ? partials[row] : dot + from_member(partials[row], step);
      }
    }
    return dots;
  }

  /// Adds each line's features to `sums`, by the weights that the members hold.
  Values weigh(Values sums, const Values& weights, Value which, const Pieces& own,
               const Chunk& chunk) {
    for (std::uint32_t number = 0; number < layout_.rounds * layout_.members; ++number) {
      const Values staged = staged_features(which, own, chunk, number);
      for (std::size_t row = 0; row < layout_.rows; ++row) {
        const Value weight = from_member(weights[row * layout_.rounds + number / layout_.members],
                                         number % layout_.members);
        for (std::size_t place = 0; place < staged.size(); ++place) {
          Value& sum = sums[row * staged.size() + place];
          sum = multiply_add(weight, staged[place], sum);
        }
      }
    }
    return sums;
  }

  Locals zero_sums(const Pieces& own) {
    return filled(4 * own.starts.size() * layout_.rows, code_.f32(0));
  }

  void write_forward() {
    const Values queries = block_.load_rows(own_, 0);
    const Locals sums = zero_sums(own_);
    std::vector<std::uint32_t> lanes;
    for (std::uint32_t step = 1; step < layout_.members; step *= 2)
      lanes.push_back(step * layout_.stride);
    const OnlineSoftmax softmax(code_, layout_.rows, lanes);
    for_each_chunk([&](const Chunk& chunk) {
      const Values scores = block_.scores(chunk.at, multiply(queries, code_.u32(0), chunk));
      Values shrunk = read(sums);
      const Values powers = stages_->without_dropped(chunk.at, softmax.add(scores, shrunk));
      assign(sums, weigh(shrunk, powers, code_.u32(1), own_, chunk));
    });
    block_.store_output(own_, read(sums), softmax, equal(member_, 0));
  }

  /// The numbers of the rows' operands that the thread holds: its team's, or else both.
  Values own_operands() {
    if (layout_.teams == 2) return {lane_ / layout_.members};
    return {code_.u32(0), code_.u32(1)};
  }

  std::vector<Values> load_operands() {
    std::vector<Values> operands;
    for (const Value& which : own_operands()) {
      const Locals held = zero_sums(own_);
      code_.branch(
          equal(which, 0), [&] { assign(held, block_.load_rows(own_, 0)); },
          [&] { assign(held, block_.load_rows(own_, 1)); });
      operands.push_back(read(held));
    }
    return operands;
  }

  ScoreGradients score_gradients(const std::vector<Values>& operands, const Chunk& chunk) {
    const Values which = own_operands();
    Values dots = multiply(operands[0], which[0], chunk);
    if (layout_.teams == 1)
      return stages_->score_gradients(chunk.at, dots, multiply(operands[1], which[1], chunk));
    const Value has_scores = equal(which[0], 0);
    Values gradient_dots;
    for (Value& dot : dots) {
      const Value other = from_member(dot, layout_.members);
      gradient_dots.push_back(select(has_scores, other, dot));
      dot = select(has_scores, dot, other);
    }
    return stages_->score_gradients(chunk.at, dots, gradient_dots);
  }

  // Both teams share out the features of the result. What a thread has beyond those reads the next
  // line, and is not stored.
  void write_query_gradient() {
    const std::vector<Values> operands = load_operands();
    const Pieces share = interleaved_pieces(lane_, layout_.members * layout_.teams,
                                            divide_up(layout_.pieces, layout_.teams));
    const Locals sums = zero_sums(share);
    for_each_chunk([&](const Chunk& chunk) {
      const ScoreGradients found = score_gradients(operands, chunk);
      assign(sums, weigh(read(sums), found.gradients, code_.u32(0), share, chunk));
    });
    block_.store_gradient(share, 0, read(sums));
  }

  void write_key_gradients() {
    const std::vector<Values> operands = load_operands();
    const Values which = own_operands();
    std::vector<Locals> sums;
    while (sums.size() < which.size()) sums.push_back(zero_sums(own_));
    for_each_chunk([&](const Chunk& chunk) {
      const ScoreGradients found = score_gradients(operands, chunk);
      block_.store_score_gradients(chunk.at, found.gradients, equal(which[0], 0));
      for (std::size_t held = 0; held < which.size(); ++held) {
        const Values weights =
            select_all(equal(which[held], 0), found.gradients, found.probabilities);
        assign(sums[held], weigh(read(sums[held]), weights, which[held], own_, chunk));
      }
    });
    for (std::size_t held = 0; held < which.size(); ++held) {
      code_.branch(
          equal(which[held], 0), [&] { block_.store_gradient(own_, 0, read(sums[held])); },
          [&] { block_.store_gradient(own_, 1, read(sums[held])); });
    }
  }

  RegisterLayout layout_;
  AttentionBlock block_;
  ir::Builder& code_;
  /// The thread's number among the members of both teams, and within its own.
  Value lane_;
  Value member_;
  Pieces own_;
  std::optional<AttentionStages> stages_;
};

}  // namespace

bool can_attend_in_registers(const Machine& machine, std::int64_t features) {
  // A stage of both operands must leave room for the smaller arrays.
  const std::int64_t stage_bytes = features * 2 * kShortestStage * std::int64_t{sizeof(float)};
  return stage_bytes <= machine.capabilities.shared_memory_bytes / 2 &&
         features <=
             std::int64_t{widest_team(machine)} * machine.profile.attention.most_thread_features;
}

LaunchKernel attend_in_registers(const Request& request) {
  return RegisterAttention(request, lay_out_registers(*request.machine, request.groups[0])).write();
}

}  // namespace winesap::gpu::kernels
