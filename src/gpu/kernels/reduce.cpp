/// The reduce template. A team of threads shares out the columns of a row, or of a vector of rows.
/// Neighbouring threads lie along whichever axis is contiguous in memory.
#include <algorithm>
#include <bit>
#include <functional>

#include "gpu/kernels/evaluation.hpp"
#include "gpu/kernels/lane_sums.hpp"
#include "gpu/kernels/operations.hpp"
#include "gpu/kernels/templates.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

using compiler::Group;
using compiler::kColumn;
using compiler::kRow;

/// Longer rows lose precision, and software drivers end a loop that runs much longer.
constexpr std::int64_t kLongestRow = 1 << 15;

struct ReduceLayout {
  int row_width = 1;
  int column_width = 1;
  Team team;
  std::uint32_t teams = 1;
};

std::vector<compiler::ExpressionId> reduced_values(const Group& reduce) {
  std::vector<compiler::ExpressionId> roots;
  for (const compiler::Reduction& reduction : reduce.reductions) roots.push_back(reduction.value);
  return roots;
}

/// The neighbours that read a whole sector of memory between them.
std::uint32_t sector_threads(const Machine& machine) {
  return machine.profile.core.sector_bytes / 4;
}

/// In the generic tier teams come in few sizes, so that kernels are shared.
std::uint32_t grown_team(const Writer& writer, std::uint32_t count, std::uint32_t limit) {
  return std::min(
      limit, count * (writer.is_specialized() ? 2 : writer.machine().profile.reduce.team_threads));
}

ReduceLayout lay_along_columns(const Writer& writer, const Group& reduce) {
  const std::uint32_t threads = writer.threads();
  const std::int64_t rows = reduce.rows.estimate();
  const std::int64_t columns = reduce.columns.estimate();
  const Profile::Reduce& tuned = writer.machine().profile.reduce;
  const bool is_short = writer.is_specialized() && columns < tuned.short_row;
  const int width = is_short ? 1 : writer.vector_width(reduce.columns);
  const std::int64_t pieces = columns / width;
  const auto wants_more = [&](std::int64_t count) {
    if (count < tuned.team_threads) return count < pieces && columns > 4;
    if (!writer.is_specialized()) return columns > tuned.long_row;
    const bool device_has_room = rows * count < writer.machine().filling_threads();
    return columns > count * tuned.resident_points / 2 || (device_has_room && pieces > count * 2);
  };
  std::uint32_t count = 1;
  while (count < threads && wants_more(count)) count = grown_team(writer, count, threads);
  return {.column_width = width, .team = {count, 1}, .teams = threads / count};
}

ReduceLayout lay_along_rows(const Writer& writer, const Group& reduce) {
  const std::uint32_t threads = writer.threads();
  const std::int64_t rows = reduce.rows.estimate();
  const std::int64_t columns = reduce.columns.estimate();
  const std::int64_t filling = writer.machine().filling_threads();
  const bool is_large =
      rows * std::min(columns, writer.machine().profile.reduce.most_row_threads) > filling * 2;
  const int width = is_large ? writer.vector_width(reduce.rows) : 1;
  const std::int64_t pieces = rows / width;
  const std::uint32_t sector = sector_threads(writer.machine());
  const auto neighbours = static_cast<std::uint32_t>(std::min<std::int64_t>(pieces, sector));
  const std::uint32_t limit =
      threads / (writer.is_specialized() ? std::bit_ceil(neighbours) : sector);
  std::uint32_t count = 1;
  while (count < limit && pieces * count < filling && columns > std::int64_t{count} * 4) {
    count = grown_team(writer, count, limit);
  }
  return {.row_width = width, .team = {count, threads / count}, .teams = threads / count};
}

ReduceLayout lay_out(const Writer& writer, const Group& reduce) {
  const bool along_columns = prefers_axis(reduce, reduced_values(reduce), kColumn, kRow);
  if (writer.is_light()) {
    const std::uint32_t threads = writer.threads();
    if (is_same(reduce.rows, 1)) return {.team = {threads, 1}, .teams = 1};
    const std::uint32_t team = writer.machine().profile.reduce.team_threads;
    if (along_columns) return {.team = {team, 1}, .teams = threads / team};
    const std::uint32_t sector = sector_threads(writer.machine());
    return {.team = {threads / sector, sector}, .teams = sector};
  }
  return along_columns ? lay_along_columns(writer, reduce) : lay_along_rows(writer, reduce);
}

class ReduceWriter {
 public:
  ReduceWriter(Writer& writer, const Group& reduce, Value group_number)
      : writer_(writer),
        code_(writer.code()),
        reduce_(reduce),
        layout_(lay_out(writer, reduce)),
        frame_(writer),
        column_pieces_(writer.extent(reduce.columns / layout_.column_width)),
        steps_(divide_up(column_pieces_.count, Size(layout_.team.count))) {
    const Team& team = layout_.team;
    const Value thread = code_.thread_id();
    const Value team_number = team.stride == 1 ? thread / team.count : thread % team.stride;
    const Coordinate row_piece =
        frame_.declare(writer.as_index(group_number) * layout_.teams + writer.as_index(team_number),
                       count_reduce_groups(writer, reduce) * layout_.teams);
    rows_ =
        frame_.piece(row_piece, writer.extent(reduce.rows / layout_.row_width), layout_.row_width);
    member_ = frame_.declare(thread / team.stride % team.count, team.count);
  }

  void write() {
    const std::int64_t most_steps = steps_.upper_bound();
    const std::int64_t points = most_steps * layout_.column_width * layout_.row_width;
    const Machine& machine = writer_.machine();
    const std::int64_t most_points = machine.unrolls ? machine.profile.reduce.resident_points : 4;
    if (writer_.is_specialized() && points <= most_points) {
      resident_.emplace(evaluation_from(frame_, frame_.constant(0), most_steps));
      resident_->preload(reduced_values(reduce_));
    }
    while (results_.size() < reduce_.reductions.size()) reduce_next();
    if (!reduce_.element_stores.empty()) {
      for_each_stretch([&](Evaluation& stretch) { stretch.store(reduce_.element_stores); });
    }
    code_.when(equal(member_.value, 0), [&] {
      Evaluation row(reduce_, frame_, spread(frame_.origin(), kRow, rows_));
      give_results(row);
      row.store(reduce_.stores);
    });
  }

 private:
  /// The thread's points in `count` steps. Rows change fastest among them.
  Evaluation evaluation_from(Frame frame, const Coordinate& first_step, std::int64_t count) const {
    std::vector<Coordinate> columns;
    for (std::int64_t step = 0; step < count; ++step) {
      const Coordinate piece = (first_step + step) * layout_.team.count + member_;
      for (const Coordinate& column : frame.piece(piece, column_pieces_, layout_.column_width)) {
        columns.push_back(column);
      }
    }
    return {reduce_, frame, spread(spread(frame.origin(), kColumn, columns), kRow, rows_)};
  }

  void give_results(Evaluation& evaluation) const {
    for (std::size_t number = 0; number < results_.size(); ++number) {
      Values at_points;
      for (std::size_t point = 0; point < evaluation.points().size(); ++point) {
        at_points.push_back(results_[number][point % rows_.size()]);
      }
      evaluation.set_result(static_cast<int>(number), at_points);
    }
  }

  /// Visits all the thread's points, several steps at a time so that their loads overlap.
  void for_each_stretch(const std::function<void(Evaluation&)>& visit) {
    if (resident_) {
      give_results(*resident_);
      visit(*resident_);
      return;
    }
    const Machine& machine = writer_.machine();
    const std::int64_t length = machine.unrolls ? machine.profile.reduce.steps_in_flight : 1;
    const Extent stretches = writer_.extent(divide_up(steps_, Size(length)));
    code_.loop(0, stretches.value, 1, [&](Value number) {
      Frame frame = frame_;
      const Coordinate first_step = frame.declare(number, stretches.count) * length;
      Evaluation stretch = evaluation_from(frame, first_step, length);
      give_results(stretch);
      visit(stretch);
    });
  }

  bool needs_missing_result(const compiler::Reduction& reduction) const {
    const auto ids = reachable_expressions(reduce_, {reduction.value});
    return std::any_of(ids.begin(), ids.end(), [&](compiler::ExpressionId id) {
      const compiler::Expression& expression = reduce_.expressions[id];
      return expression.kind == compiler::Expression::Kind::Result &&
             expression.result >= std::ssize(results_);
    });
  }

  Value identity_of(const compiler::Reduction& reduction) const {
    const DType dtype = reduce_.expressions[reduction.value].dtype;
    return code_.constant(computed_type(dtype),
                          compiler::reduction_identity(reduction.combine, dtype));
  }

  void accumulate(Evaluation& stretch, const compiler::Reduction& reduction,
                  const std::vector<ir::Local>& partials) const {
    const Values& terms = stretch.values(reduction.value);
    for (std::size_t point = 0; point < terms.size(); ++point) {
      const ir::Local& partial = partials[point % rows_.size()];
      const Value term =
          select(stretch.points()[point][kColumn].is_real, terms[point], identity_of(reduction));
      partial.set(apply_primitive(reduction.combine, term.type, {partial.get(), term}));
    }
  }

  /// One pass over the columns, for as many reductions as do not need each other.
  void reduce_next() {
    const auto first = reduce_.reductions.begin() + std::ssize(results_);
    const std::vector<compiler::Reduction> pass(
        first, std::find_if(first, reduce_.reductions.end(), [&](const auto& reduction) {
          return needs_missing_result(reduction);
        }));
    std::vector<std::vector<ir::Local>> partials(pass.size());
    for (std::size_t number = 0; number < pass.size(); ++number) {
      while (partials[number].size() < rows_.size()) {
        partials[number].emplace_back(identity_of(pass[number]));
      }
    }
    for_each_stretch([&](Evaluation& stretch) {
      for (std::size_t number = 0; number < pass.size(); ++number) {
        accumulate(stretch, pass[number], partials[number]);
      }
    });
    for (std::size_t number = 0; number < pass.size(); ++number) {
      Values own;
      for (const ir::Local& partial : partials[number]) own.push_back(partial.get());
      results_.push_back(combine_in_team(writer_, layout_.team, pass[number].combine, own));
    }
  }

  Writer& writer_;
  ir::Builder& code_;
  const Group& reduce_;
  ReduceLayout layout_;
  Frame frame_;
  Extent column_pieces_;
  Size steps_;
  std::vector<Coordinate> rows_;
  Coordinate member_;
  std::optional<Evaluation> resident_;
  /// For each finished reduction, its result in each of `rows_`.
  std::vector<Values> results_;
};

}  // namespace

Size count_reduce_groups(const Writer& writer, const Group& reduce) {
  const ReduceLayout layout = lay_out(writer, reduce);
  return divide_up(reduce.rows / layout.row_width, Size(layout.teams));
}

void write_reduce(Writer& writer, const Group& reduce, Value group_number) {
  ReduceWriter(writer, reduce, group_number).write();
}

// Each row then gets a threadgroup, and two of those keep a core busy.
bool keeps_rows_whole(const Machine& machine, std::int64_t rows, std::int64_t columns) {
  return rows >= std::int64_t{machine.capabilities.compute_units} * 2 &&
         columns <= kLongestRow * machine.profile.reduce.team_threads;
}

std::int64_t choose_reduction_parts(const Machine& machine, std::int64_t rows,
                                    std::int64_t columns) {
  const Profile::Reduce& tuned = machine.profile.reduce;
  const std::int64_t sector = sector_threads(machine);
  const bool group_is_quick = columns * std::min(rows, sector) <= tuned.group_elements;
  const bool fills_device = rows >= std::int64_t{machine.capabilities.compute_units} * 2 * sector;
  const std::int64_t for_speed =
      group_is_quick || fills_device
          ? 1
          : std::min({columns / tuned.shortest_part, divide_up(machine.filling_threads() / 2, rows),
                      tuned.most_parts});
  const std::int64_t row_threads = machine.profile.core.group_threads / sector;
  return std::max(for_speed, fills_device && machine.unrolls ? columns / (kLongestRow * row_threads)
                                                             : divide_up(columns, kLongestRow));
}

}  // namespace winesap::gpu::kernels
