/// Prefix scans, by reduce-then-scan.
///
/// A team of threads scans one tile of a line. Where a line has several tiles, "scan totals" first
/// reduces each, and "scan" starts from the totals before its own. A single pass with decoupled
/// look-back would need threadgroups to wait for each other, which neither Metal nor Vulkan allows.
#include "ops/composites/prefix_scan.hpp"

#include <algorithm>
#include <bit>

#include "gpu/kernels/maths.hpp"
#include "gpu/kernels/native_access.hpp"
#include "gpu/kernels/operations.hpp"
#include "graph/shape.hpp"
#include "graph/sizes.hpp"

namespace winesap::gpu::kernels {
namespace {

using compiler::kBatch;
using compiler::kColumn;
using compiler::kInner;
using compiler::kRow;

constexpr std::string_view kScan = "scan";
constexpr std::string_view kScanTotals = "scan totals";

enum ScanOption : std::uint8_t {
  kScanKind,
  /// The base 2 logarithm of the threads in a team.
  kTeamBits,
  /// Whether neighbouring threads take neighbouring lines, and not neighbouring positions.
  kInterleavesLines,
  /// Whether the totals have been scanned themselves, so that a tile needs only the one before it.
  kHasScannedTotals,
};

/// No state is larger.
constexpr std::uint32_t kScanStateBytes = 8;

Value absorbing_product(Value a, Value b) { return select(equal(a, 0) | equal(b, 0), 0, a * b); }

/// As `ScanKind` defines it.
Values combine_states(ScanKind kind, const Values& earlier, const Values& later) {
  if (kind == ScanKind::Linear) {
    return {absorbing_product(earlier[0], later[0]),
            absorbing_product(earlier[1], later[0]) + later[1]};
  }
  const Value first = apply_primitive(scan_primitive(kind), later[0].type, {earlier[0], later[0]});
  if (kind != ScanKind::LogSumExp) return {first};
  const auto rescaled = [&](const Values& state) {
    return select(equal(state[0], first), state[1], state[1] * maths::exp(state[0] - first));
  };
  return {first, rescaled(earlier) + rescaled(later)};
}

/// The extents are [batches, inner, columns], and a line has `rows` tiles.
class ScanWriter {
 public:
  explicit ScanWriter(const Request& request)
      : group_(request.groups[0]),
        writer_(request, group_.native.name == kScan ? "scan" : "scan_totals",
                request.machine->group_threads()),
        code_(writer_.code()),
        access_(writer_, group_),
        kind_(static_cast<ScanKind>(group_.native.options[kScanKind])),
        per_thread_(elements_per_thread(*request.machine, kScanStateBytes)) {
    const DType dtype = group_.expressions[group_.native_operands[0]].dtype;
    for (const Scalar number : scan_identity(kind_, dtype)) {
      identity_.push_back(code_.constant(computed_type(dtype), number));
      arrays_.push_back(
          code_.add_shared_array(computed_type(dtype), per_thread_ * writer_.threads()));
    }
    place_thread();
  }

  LaunchKernel write() {
    const Values carry = group_.native_operands.size() > arrays_.size() ? load_carry() : identity_;
    std::vector<Values> states = load_own_states();
    for (std::size_t place = 1; place < per_thread_; ++place)
      states[place] = combine_states(kind_, states[place - 1], states[place]);
    const auto [before, total] = scan_team(states.back());
    if (group_.native.name == kScanTotals) {
      access_.store(kRow, {select(equal(member_, 0), tile_, UINT32_MAX)}, {total});
    } else {
      const Values start = combine_states(kind_, carry, before);
      for (Values& state : states) state = combine_states(kind_, start, state);
      store_own_states(states);
    }
    const Size blocks = divide_up(group_.batches * group_.columns, Size(lines_in_group()));
    return writer_.finish(blocks * group_.rows);
  }

 private:
  std::int64_t lines_in_group() const {
    return writer_.threads() >> group_.native.options[kTeamBits];
  }

  void place_thread() {
    const std::int64_t team_bits = group_.native.options[kTeamBits];
    const bool interleaves = group_.native.options[kInterleavesLines] != 0;
    const auto number = [&](std::int64_t value) { return writer_.number(ir::kU32, value); };
    const int line_bits = std::countr_zero(static_cast<std::uint64_t>(lines_in_group()));
    const Value lines = number(lines_in_group());
    team_bits_ = number(team_bits);
    team_ = code_.u32(1) << team_bits_;
    member_shift_ = number(interleaves ? line_bits : 0);
    member_ = (code_.thread_id() >> member_shift_) & (team_ - 1);
    const Value own_line = (code_.thread_id() >> number(interleaves ? 0 : team_bits)) & (lines - 1);
    first_slot_ = own_line * number(interleaves ? 1 : std::int64_t{per_thread_} << team_bits);

    const Value block = code_.group_id() / access_.extent(kRow);
    tile_ = code_.group_id() - block * access_.extent(kRow);
    const Value line =
        writer_.as_index(block) * writer_.as_index(lines) + writer_.as_index(own_line);
    const Value columns = writer_.as_index(access_.extent(kColumn));
    access_.fix(kBatch, line / columns);
    access_.fix(kColumn, line % columns);
  }

  Value slot(Value position) const { return first_slot_ + (position << member_shift_); }

  Values read_state(Value position) {
    Values state;
    for (const int array : arrays_) state.push_back(code_.shared_load(array, slot(position)));
    return state;
  }

  void write_state(Value position, const Values& state) {
    for (std::size_t part = 0; part < arrays_.size(); ++part)
      code_.shared_store(arrays_[part], slot(position), state[part]);
  }

  /// Memory is touched at these positions of a tile, so that accesses coalesce. A thread scans
  /// consecutive positions, and the states pass through shared memory between the two.
  Values striped_positions(Value first) const {
    Values positions{first + member_};
    while (positions.size() < per_thread_) positions.push_back(positions.back() + team_);
    return positions;
  }

  Values line_positions() const { return striped_positions(tile_ * team_ * per_thread_); }

  std::vector<Values> load_own_states() {
    const Values positions = line_positions();
    const Values in_tile = striped_positions(code_.u32(0));
    std::vector<Values> states = access_.load(kInner, positions, 0, arrays_.size());
    for (std::size_t place = 0; place < per_thread_; ++place) {
      const Value is_inside = positions[place] < access_.extent(kInner);
      write_state(in_tile[place], select_all(is_inside, states[place], identity_));
    }
    code_.barrier();
    for (std::size_t place = 0; place < per_thread_; ++place)
      states[place] = read_state(member_ * per_thread_ + place);
    code_.barrier();
    return states;
  }

  void store_own_states(std::vector<Values> states) {
    for (std::size_t place = 0; place < per_thread_; ++place)
      write_state(member_ * per_thread_ + place, states[place]);
    code_.barrier();
    const Values in_tile = striped_positions(code_.u32(0));
    for (std::size_t place = 0; place < per_thread_; ++place)
      states[place] = read_state(in_tile[place]);
    access_.store(kInner, line_positions(), states);
  }

  /// The combination of the states of the earlier members, and that of all. It is Hillis and
  /// Steele's scan, between two halves of the team's slots so that a round needs one barrier.
  std::pair<Values, Values> scan_team(const Values& own) {
    const LocalValues running(own);
    write_state(member_, own);
    code_.barrier();
    code_.loop(0, team_bits_, 1, [&](Value round) {
      const Value distance = code_.u32(1) << round;
      const Value half = (round & 1) * team_;
      const Values earlier = read_state(half + member_ - minimum(member_, distance));
      const Values joined = combine_states(kind_, earlier, running.get());
      running.set(select_all(member_ < distance, running.get(), joined));
      write_state(team_ - half + member_, running.get());
      code_.barrier();
    });
    const Value half = (team_bits_ & 1) * team_;
    const Values before = read_state(half + member_ - minimum(member_, 1));
    const Values total = read_state(half + team_ - 1);
    code_.barrier();
    return {select_all(equal(member_, 0), identity_, before), total};
  }

  /// The combination of all the tiles before this one.
  Values load_carry() {
    const Value skips = writer_.number(ir::kU32, group_.native.options[kHasScannedTotals]);
    const Value first = skips * (tile_ - minimum(tile_, 1));
    const Value share = (tile_ - first + team_ - 1) >> team_bits_;
    const Value start = first + member_ * share;
    const LocalValues total(identity_);
    code_.loop(start, minimum(start + share, tile_), 1, [&](Value tile) {
      const Values state = access_.load(kRow, {tile}, arrays_.size(), arrays_.size())[0];
      total.set(combine_states(kind_, total.get(), state));
    });
    return scan_team(total.get()).second;
  }

  const compiler::Group& group_;
  Writer writer_;
  ir::Builder& code_;
  NativeAccess access_;
  ScanKind kind_;
  std::uint32_t per_thread_;
  Values identity_;
  /// A shared array for each part of the state.
  std::vector<int> arrays_;
  Value team_bits_;
  Value team_;
  Value member_;
  Value member_shift_;
  Value first_slot_;
  Value tile_;
};

/// All the lengths of an octave give the same answer, so that a sum is rounded alike whether its
/// size is a symbol or a number.
std::int64_t octave_top(Size size) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size.upper_bound())));
}

Tensors scan_in_tiles(const Machine& machine, ScanKind kind, const Tensors& states) {
  const Shape& shape = states[0].shape();
  const std::int64_t per_thread = elements_per_thread(machine, kScanStateBytes);
  const std::int64_t lines = std::min(octave_top(shape[2]), machine.profile.lines.coalesced_lines);
  const int team_bits = std::min(doublings_to_reach(per_thread, octave_top(shape[1])),
                                 doublings_to_reach(lines, machine.group_threads()));
  const std::int64_t tile = per_thread << team_bits;
  const bool scans_totals = octave_top(shape[1]) > tile * tile;
  const auto call = [&](std::string_view name, std::string_view axes, const Tensors& totals) {
    std::vector<std::string_view> operand_axes(states.size(), "bic");
    operand_axes.resize(states.size() + totals.size(), "brc");
    return call_kernel(
        {.spec = {.family = "prefix_scan",
                  .name = name,
                  .options = {static_cast<std::int64_t>(kind), team_bits, lines > 1 ? 1 : 0,
                              scans_totals ? 1 : 0},
                  .cost_axes = "bic",
                  .cost_per_point = machine.profile.lines.scan_operations,
                  .flops_per_point = 1},
         .batches = shape[0],
         .rows = divide_up(shape[1], Size(tile)),
         .columns = shape[2],
         .inner = shape[1],
         .operand_axes = operand_axes,
         .results = std::vector<KernelCall::Result>(states.size(), {axes, states[0].dtype()})},
        joined(states, totals));
  };
  if (shape[1].upper_bound() <= tile) return call(kScan, "bic", {});
  const Tensors totals = call(kScanTotals, "brc", {});
  return call(kScan, "bic", scans_totals ? scan_in_tiles(machine, kind, totals) : totals);
}

}  // namespace

LaunchKernel write_prefix_scan(const Request& request) { return ScanWriter(request).write(); }

Tensors lower_prefix_scan(const Machine& machine, const Composite& composite,
                          const Tensors& inputs) {
  const auto& scan = static_cast<const PrefixScan&>(composite);
  const Shape& shape = inputs[0].shape();
  if (std::max(shape[1].upper_bound(), shape[2].upper_bound()) > UINT32_MAX - (1 << 20)) return {};
  return scan.outputs_from(scan_in_tiles(machine, scan.kind, scan.states_from(inputs)));
}

}  // namespace winesap::gpu::kernels
