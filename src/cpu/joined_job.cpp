/// A map that joins tensors, as a concatenation does, chooses among all of them at each point, and
/// its masks break its runs. So its nest is cut along the seams, and each piece runs only the
/// expressions that it needs, with no mask.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include "cpu/job.hpp"
#include "graph/scalar.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

using compiler::Expression;
using compiler::ExpressionId;
using compiler::Group;

/// A piece with fewer points costs more to make and to start than it saves.
constexpr std::int64_t kFewestJoinedPoints = kBlockPoints;
constexpr std::size_t kMostJoinedPieces = 64;

/// The second piece starts at `position` along `axis`.
struct Seam {
  int axis = 0;
  std::int64_t position = 0;
};

/// Whether a test of the indices holds all over a region, if that is certain. If not, it may name a
/// seam on each side of which more is certain.
struct Verdict {
  std::optional<bool> holds = std::nullopt;
  std::optional<Seam> seam = std::nullopt;
};

Verdict both(const Verdict& a, const Verdict& b) {
  if (a.holds == false || b.holds == true) return a;
  if (b.holds == false || a.holds == true) return b;
  return a.seam ? a : b;
}

/// Judges `value >= 0`.
Verdict judge_sign(const Affine& value, const Box& region) {
  std::int64_t lowest = value.constant;
  std::int64_t highest = value.constant;
  int steepest = 0;
  std::int64_t step = 0;
  for (int axis = 0; axis < region.rank; ++axis) {
    const std::int64_t stride = value.strides[axis];
    const std::int64_t first = stride * region.start[axis];
    const std::int64_t last = first + stride * (region.size[axis] - 1);
    lowest += std::min(first, last);
    highest += std::max(first, last);
    if (first == last || std::abs(stride) <= step) continue;
    steepest = axis;
    step = std::abs(stride);
  }
  if (lowest >= 0 || highest < 0) return {lowest >= 0};
  // Counted from the low end of the steepest axis, the slices before `mixed` are all negative, and
  // those from `positive` on are nowhere so. A diagonal has many in between, and is no seam.
  const std::int64_t size = region.size[steepest];
  const std::int64_t positive = std::min(divide_up(-lowest, step), size);
  const std::int64_t mixed = std::max<std::int64_t>(size - 1 - highest / step, 0);
  if (positive - mixed > 1) return {};
  const std::int64_t low_slices = positive < size ? positive : mixed;
  const bool rises = value.strides[steepest] > 0;
  return {.seam =
              Seam{steepest, region.start[steepest] + (rises ? low_slices : size - low_slices)}};
}

/// A group as it is within one region of its nest.
class Piece {
 public:
  Piece(Group group, const Nest& nest, const Box& region)
      : group_(std::move(group)), nest_(nest), region_(region) {
    std::vector<ExpressionId> stand_ins(group_.expressions.size());
    std::iota(stand_ins.begin(), stand_ins.end(), 0);
    for (ExpressionId id = 0; id < std::ssize(stand_ins); ++id) {
      Expression& value = group_.expressions[id];
      for (ExpressionId& operand : value.operands) operand = stand_ins[operand];
      settle_mask(value);
      if (!is_choice(value)) continue;
      if (const std::optional<bool> holds = judge(value.operands[0]).holds)
        stand_ins[id] = value.operands[*holds ? 1 : 2];
    }
    for (ExpressionId* root : expression_roots(group_)) *root = stand_ins[*root];
    drop_unused_expressions(group_);
  }

  const Group& group() const { return group_; }

  /// The outermost comes first.
  std::optional<Seam> find_seam() const {
    for (auto value = group_.expressions.rbegin(); value != group_.expressions.rend(); ++value) {
      const Verdict verdict = is_choice(*value) ? judge(value->operands[0]) : judge(value->mask);
      if (verdict.seam) return verdict.seam;
    }
    return std::nullopt;
  }

 private:
  static bool is_choice(const Expression& value) {
    return value.kind == Expression::Kind::Apply && value.op == Op::Where;
  }

  void settle_mask(Expression& value) const {
    if (value.mask.empty()) return;
    const std::optional<bool> holds = judge(value.mask).holds;
    if (holds == false || (holds == true && value.kind == Expression::Kind::InBounds)) {
      value = {.dtype = value.dtype, .constant = convert_scalar(*holds, value.dtype)};
      return;
    }
    std::erase_if(value.mask,
                  [&](const compiler::Bound& bound) { return judge(bound).holds == true; });
  }

  Verdict judge(const compiler::Bound& bound) const {
    const std::optional<Affine> index = nest_.as_affine(bound.index);
    if (!index) return {};
    Affine room{bound.extent - 1};
    room.add(*index, -1);
    return both(judge_sign(*index, region_), judge_sign(room, region_));
  }

  Verdict judge(const compiler::Mask& mask) const {
    Verdict verdict{true};
    for (const compiler::Bound& bound : mask) verdict = both(verdict, judge(bound));
    return verdict;
  }

  Verdict judge(ExpressionId condition) const {
    const Expression& test = group_.expressions[condition];
    if (test.kind == Expression::Kind::Constant) return {test.constant.as<bool>()};
    if (test.kind == Expression::Kind::InBounds) return judge(test.mask);
    if (test.kind != Expression::Kind::Apply || test.op != Op::Less) return {};
    const std::optional<Affine> left = as_affine(test.operands[0]);
    const std::optional<Affine> right = as_affine(test.operands[1]);
    if (!left || !right) return {};
    Affine room{-1};
    room.add(*right, 1);
    room.add(*left, -1);
    return judge_sign(room, region_);
  }

  std::optional<Affine> as_affine(ExpressionId id) const {
    const Expression& value = group_.expressions[id];
    if (value.kind == Expression::Kind::Position) return nest_.as_affine(value.index);
    if (value.kind == Expression::Kind::Constant && value.dtype == DType::Int32)
      return Affine{value.constant.as<std::int64_t>()};
    return std::nullopt;
  }

  Group group_;
  const Nest& nest_;
  Box region_;
};

class JoinedJob final : public Job {
 public:
  explicit JoinedJob(const Source& source) : buffers_(source.buffers) {
    Nest nest(source.group, {compiler::kRow});
    nest.split_axes(source.group);
    add_pieces(source.group, nest, nest.whole());
  }

  void run(const Context& context) const override {
    for (const std::unique_ptr<Job>& piece : pieces_) piece->run(context);
  }

  std::string describe() const override {
    return text("{} pieces, the first in {}", pieces_.size(), pieces_[0]->describe());
  }

 private:
  void add_pieces(const Group& group, const Nest& nest, const Box& region) {
    const Piece piece(group, nest, region);
    const bool is_worth_cutting = region.point_count(region.axes()) >= kFewestJoinedPoints &&
                                  pieces_.size() < kMostJoinedPieces;
    const std::optional<Seam> seam = is_worth_cutting ? piece.find_seam() : std::nullopt;
    if (!seam) {
      pieces_.push_back(make_map_job({piece.group(), buffers_}, nest, region,
                                     {.stores = piece.group().stores, .fetches_ahead = true}));
      return;
    }
    Box front = region;
    Box back = region;
    front.size[seam->axis] = seam->position - region.start[seam->axis];
    back.start[seam->axis] = seam->position;
    back.size[seam->axis] -= front.size[seam->axis];
    add_pieces(piece.group(), nest, front);
    add_pieces(piece.group(), nest, back);
  }

  const std::vector<compiler::ProgramBuffer>& buffers_;
  std::vector<std::unique_ptr<Job>> pieces_;
};

}  // namespace

// One mask is only padding, and many on one buffer are the taps of a window.
bool joins_tensors(const Group& map) {
  if (map.rows < kFewestJoinedPoints) return false;
  const bool chooses_by_position =
      std::ranges::any_of(map.expressions, [&](const Expression& test) {
        return test.op == Op::Less &&
               map.expressions[test.operands[0]].kind == Expression::Kind::Position;
      });
  const Expression* first = nullptr;
  for (const Expression& load : map.expressions) {
    if (load.kind != Expression::Kind::Load || load.mask.empty()) continue;
    if (first == nullptr) first = &load;
    if (chooses_by_position || (load.buffer != first->buffer && load.mask != first->mask))
      return true;
  }
  return false;
}

std::unique_ptr<Job> make_joined_job(const Source& source) {
  return std::make_unique<JoinedJob>(source);
}

}  // namespace winesap::cpu
