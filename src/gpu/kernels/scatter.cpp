/// The scatter template. A thread owns a band of rows in one column, or one vector of columns. It
/// looks through all the updates for those that land there, so they land in order with no atomics.
#include <algorithm>

#include "gpu/kernels/evaluation.hpp"
#include "gpu/kernels/operations.hpp"
#include "gpu/kernels/templates.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

bool target_depends_on_column(const compiler::Group& scatter) {
  for (const compiler::ExpressionId id : reachable_expressions(scatter, {scatter.target})) {
    const compiler::Expression& expression = scatter.expressions[id];
    if (expression.index.depends_on(compiler::kColumn)) return true;
    for (const compiler::Bound& bound : expression.mask) {
      if (bound.index.depends_on(compiler::kColumn)) return true;
    }
  }
  return false;
}

class ScatterWriter {
 public:
  explicit ScatterWriter(const Request& request)
      : scatter_(request.groups[0]),
        tuned_(request.machine->profile.scatter),
        writer_(request, "scatter", request.machine->group_threads()),
        code_(writer_.code()),
        frame_(writer_),
        width_(target_depends_on_column(scatter_) ? 1 : writer_.vector_width(scatter_.columns)),
        rows_(writer_.extent(scatter_.rows)),
        columns_(writer_.extent(scatter_.columns)),
        inner_(writer_.extent(scatter_.inner)) {}

  LaunchKernel write() {
    const std::uint32_t threads = writer_.threads();
    const Extent pieces = writer_.extent(scatter_.columns / width_);
    const Size lines = scatter_.batches * pieces.count;
    const Size wanted_bands = divide_up(writer_.machine().filling_threads() / 2, lines.estimate());
    const Extent band =
        writer_.extent(smaller(divide_up(rows_.count, wanted_bands), tuned_.largest_band));
    band_rows_ = band.count.estimate();
    const Extent bands = writer_.extent(divide_up(rows_.count, band.count));

    const Value thread =
        writer_.as_index(code_.group_id()) * threads + writer_.as_index(code_.thread_id());
    const Value iteration =
        writer_.repeat(divide_up(scatter_.inner, Size(tuned_.dispatch_updates)));
    code_.when(thread < writer_.extent(lines * bands.count).value, [&] {
      const Value line = thread / pieces.value;
      const Coordinate batch = frame_.declare(line / bands.value, scatter_.batches);
      const Coordinate piece = frame_.declare(thread % pieces.value, pieces.count);
      line_ = spread(spread(frame_.origin(), compiler::kBatch, {batch}), compiler::kColumn,
                     frame_.piece(piece, pieces, width_));
      first_row_ = line % bands.value * band.value;
      end_row_ = minimum(first_row_ + band.value, rows_.value);
      code_.when(equal(iteration, 0), [&] { store_base(); });
      const Value first = writer_.as_index(iteration) * tuned_.dispatch_updates;
      const Value end = minimum(first + tuned_.dispatch_updates, inner_.value);
      if (is_hit_rarely()) return screen_updates(first, end);
      land_updates(first, end);
    });
    return writer_.finish(divide_up(lines * bands.count, Size(threads)));
  }

 private:
  void store_base() {
    code_.loop(first_row_, end_row_, 1, [&](Value row) {
      Frame frame = frame_;
      const Points points = spread(line_, compiler::kRow, {frame.declare(row, rows_.count)});
      Evaluation(scatter_, frame, points).store(scatter_.stores);
    });
  }

  /// Whether a subgroup's bands are so little of the table that most runs of updates miss them.
  bool is_hit_rarely() const {
    const std::int64_t pieces = scatter_.columns.estimate() / width_;
    const std::int64_t bands =
        divide_up(std::int64_t{writer_.machine().capabilities.subgroup_width}, pieces);
    return writer_.is_specialized() &&
           scatter_.rows.estimate() > 4 * bands * band_rows_ * screened_updates();
  }

  int screened_updates() const { return writer_.machine().unrolls ? tuned_.screened_updates : 4; }

  /// The `length` updates from `start`, which is a multiple of that.
  std::vector<Coordinate> run_from(Frame& frame, Value start, int length) const {
    const Coordinate step = frame.declare(start / length, divide_up(inner_.count, Size(length)));
    std::vector<Coordinate> places;
    for (int place = 0; place < length; ++place)
      places.push_back(frame.clamp(step * length + place, inner_));
    return places;
  }

  Values targets_of(const Frame& frame, const std::vector<Coordinate>& places) const {
    Evaluation targets(scatter_, frame, spread({line_[0]}, compiler::kInner, places));
    Values rows = targets.values(scatter_.target);
    for (Value& row : rows) row = writer_.as_index(row);
    return rows;
  }

  // Indices are unsigned, so a row before the band wraps to beyond it.
  Value is_own(Value row) const { return row - first_row_ < end_row_ - first_row_; }

  /// Passes over a run of updates with one branch, if none of them lands in the band.
  void screen_updates(Value first, Value end) {
    const int length = screened_updates();
    code_.loop(first, end, length, [&](Value start) {
      Frame frame = frame_;
      const std::vector<Coordinate> places = run_from(frame, start, length);
      Value is_hit = code_.constant(ir::kBool, false);
      for (const Value row : targets_of(frame, places)) is_hit = is_hit | is_own(row);
      code_.when(is_hit, [&] { land_updates(start, minimum(start + length, end)); });
    });
  }

  void land_updates(Value first, Value end) {
    const int length = writer_.machine().unrolls ? tuned_.updates_in_flight : 1;
    code_.loop(first, end, length, [&](Value start) {
      Frame frame = frame_;
      const std::vector<Coordinate> places = run_from(frame, start, length);
      const Values rows = targets_of(frame, places);
      for (int place = 0; place < length; ++place) {
        code_.when(places[place].is_real & is_own(rows[place]), [&] {
          Evaluation updates(scatter_, frame, spread(line_, compiler::kInner, {places[place]}));
          land(rows[place], updates.values(scatter_.update));
        });
      }
    });
  }

  void land(Value row, Values updates) {
    const compiler::BufferId destination = scatter_.stores[0].buffer;
    const int buffer = writer_.buffer(destination);
    const Point& first = line_[0];
    const Value index = (first[compiler::kBatch].value * rows_.value + row) * columns_.value +
                        first[compiler::kColumn].value;
    if (scatter_.accumulates) {
      const Value old = code_.load(buffer, index, width_);
      for (int number = 0; number < width_; ++number) {
        const ir::Type type = updates[number].type;
        updates[number] =
            apply_primitive(Op::Add, type, {convert(lane(old, number), type), updates[number]});
      }
    }
    const ir::Type stored{stored_element(writer_.buffer_dtype(destination))};
    for (Value& update : updates) update = convert(update, stored);
    code_.store(buffer, index, make_vector(updates));
  }

  const compiler::Group& scatter_;
  const Profile::Scatter& tuned_;
  Writer writer_;
  ir::Builder& code_;
  Frame frame_;
  int width_;
  Extent rows_;
  Extent columns_;
  Extent inner_;
  std::int64_t band_rows_ = 1;
  /// The thread's batch and columns.
  Points line_;
  Value first_row_;
  Value end_row_;
};

}  // namespace

// A thread looks at every update of its part, so parts pay for as long as the tables stay small.
std::int64_t choose_scatter_parts(const Machine& machine, std::int64_t elements,
                                  std::int64_t updates) {
  const Profile::Scatter& tuned = machine.profile.scatter;
  return std::min(updates / tuned.shortest_part,
                  machine.filling_threads() * tuned.table_elements / elements);
}

LaunchKernel write_scatter(const Request& request) { return ScatterWriter(request).write(); }

}  // namespace winesap::gpu::kernels
