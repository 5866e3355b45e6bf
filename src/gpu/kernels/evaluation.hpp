/// Writes a group's expressions at several points at once.
#pragma once

#include <map>
#include <span>

#include "gpu/kernels/accesses.hpp"
#include "gpu/kernels/frame.hpp"

namespace winesap::gpu::kernels {

/// Each expression is written once for all points, and loads and stores of neighbouring elements
/// become vectors. An evaluation must not outlive the branch or loop in which it was used.
class Evaluation {
 public:
  Evaluation(const compiler::Group& group, Frame frame, Points points);

  const Frame& frame() const { return frame_; }
  const Points& points() const { return points_; }

  /// Starts the loads behind `roots` and uses none of them, so that other work can hide their
  /// latency. Those that need the anchor's result wait.
  void preload(const std::vector<compiler::ExpressionId>& roots);
  /// One for each point.
  const Values& values(compiler::ExpressionId root);
  void set_result(int number, Values results);
  /// Computes all the values first. Points that are not real store nothing.
  void store(std::span<const compiler::Store> stores);

 private:
  struct Loaded {
    Access access;
    Values lanes;
    Value is_inside;
  };

  void start_load(compiler::ExpressionId id);
  Values load_lanes(const compiler::Expression& load, Value index, int width);
  Values load_if(Value condition, const compiler::Expression& load, Value index, int width);
  Values finish_load(compiler::ExpressionId id);
  Values compute(compiler::ExpressionId id);
  Value compute_at(const compiler::Expression& expression, std::size_t point);
  Value position(const compiler::Index& index, std::size_t point);
  void write(const compiler::Store& store);

  const compiler::Group& group_;
  Frame frame_;
  Writer& writer_;
  Points points_;
  std::vector<Values> values_;
  std::map<compiler::ExpressionId, std::vector<Loaded>> started_;
  std::map<int, Values> results_;
};

std::vector<compiler::ExpressionId> stored_values(std::span<const compiler::Store> stores);

}  // namespace winesap::gpu::kernels
