#include "nn/whole_batch.hpp"

#include <algorithm>
#include <numeric>

#include "data/content_hash.hpp"
#include "graph/scopes.hpp"
#include "graph/shape.hpp"
#include "platform/text.hpp"
#include "runtime/collectives.hpp"
#include "runtime/partition.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::train {
namespace {

/// Holds back the writes of the loss, whose values no rank can compute until they are partitioned.
class HeldWrites : public TransformScope {
 public:
  explicit HeldWrites(VariableValues& values) : values_(values) {}

  Tensor read(const Variable& variable) override {
    const Tensor* value = values_.find(variable);
    return value != nullptr ? *value : TransformScope::read(variable);
  }
  void write(const Variable& variable, const Tensor& value) override {
    values_.set(variable, value);
  }

 private:
  VariableValues& values_;
};

/// The places of the gradients that exist, in the order in which the backward pass makes them.
std::vector<std::size_t> order_of_making(const Tensors& gradients) {
  std::vector<std::size_t> places(gradients.size());
  std::iota(places.begin(), places.end(), 0);
  std::erase_if(places, [&](std::size_t place) {
    return !gradients[place].defined() || node_of(gradients[place]).absent_gradient;
  });
  std::ranges::stable_sort(places, {},
                           [&](std::size_t place) { return node_of(gradients[place]).serial; });
  return places;
}

int tag_of(const Shards& shards) {
  constexpr std::uint64_t kPrime = 1'000'003;
  std::uint64_t tag = 0;
  for (const Shape& rows : shards) {
    for (const std::int64_t count : rows) tag = (tag * kPrime + count) % INT32_MAX;
  }
  return static_cast<int>(tag);
}

/// The arguments as one process would get them. Each split one is a placeholder, which is bound.
Tensors bind_whole_batch(Partition& partition, Tensors batch, const Shards& shards) {
  if (shards.size() != batch.size())
    throw UsageError("step: the shards are not those of this batch; get them from survey_batch");
  for (std::size_t place = 0; place < batch.size(); ++place) {
    const Shape& rows = shards[place];
    if (rows.empty()) continue;
    const Tensor own = batch[place];
    if (std::ssize(rows) != distributed::world_size() || own.dim(0) != rows[distributed::rank()]) {
      throw UsageError(text("step: argument {} is {}, and the ranks should have {} rows of it",
                            place, to_string(own.shape()), to_string(rows)));
    }
    const Shape shape = with_length(own.shape(), 0, std::reduce(rows.begin(), rows.end()));
    batch[place] =
        make_tensor({.op = Op::Placeholder, .shape = shape, .dtype = own.dtype()}, own.device());
    partition.bind(batch[place], own, {split_of_rows(rows)});
  }
  return batch;
}

/// What one rank tells the others of an argument.
struct Sighting {
  /// -1 without a first axis.
  double rows;
  /// Of the elements, in as many bits as a double keeps. 0 if they were not read.
  double hash;
};

Sighting sight(const Tensor& argument, std::int64_t samples) {
  const std::int64_t rows = argument.ndim() > 0 ? argument.dim(0) : -1;
  if (rows == samples || node_of(argument).traced) return {static_cast<double>(rows), 0};
  const std::string hash = data::ContentHash().add(argument).hex().substr(0, 12);
  return {static_cast<double>(rows), static_cast<double>(std::stoull(hash, nullptr, 16) + 1)};
}

/// For each argument, what each rank has.
std::vector<std::vector<Sighting>> exchange_sightings(const Tensors& batch, std::int64_t samples) {
  const std::size_t size = distributed::world_size();
  std::vector<double> numbers(batch.size() * size * 2);
  for (std::size_t place = 0; place < batch.size(); ++place) {
    const Sighting own = sight(batch[place], samples);
    const std::size_t offset = (place * size + distributed::rank()) * 2;
    numbers[offset] = own.rows;
    numbers[offset + 1] = own.hash;
  }
  numbers = ranks::sum_over_ranks(std::move(numbers));
  std::vector<std::vector<Sighting>> sightings(batch.size());
  for (std::size_t offset = 0; offset < numbers.size(); offset += 2)
    sightings[offset / 2 / size].push_back({numbers[offset], numbers[offset + 1]});
  return sightings;
}

bool are_alike(const std::vector<Sighting>& sightings) {
  const double hash = std::ranges::max(sightings, {}, &Sighting::hash).hash;
  return std::ranges::all_of(sightings, [&](const Sighting& one) {
    return one.rows == sightings[0].rows && (one.hash == hash || one.hash == 0);
  });
}

}  // namespace

Shards survey_batch(const Tensors& batch) {
  Shards shards(batch.size());
  const auto first = std::ranges::find_if(batch, [](const Tensor& x) { return x.ndim() > 0; });
  if (first == batch.end() || distributed::world_size() == 1) return shards;
  const auto sightings = exchange_sightings(batch, first->dim(0));
  const std::vector<Sighting>& samples = sightings[first - batch.begin()];
  for (std::size_t place = 0; place < batch.size(); ++place) {
    const std::vector<Sighting>& seen = sightings[place];
    const bool has_samples =
        std::ranges::equal(seen, samples, {}, &Sighting::rows, &Sighting::rows);
    if (!has_samples && are_alike(seen)) continue;
    if (std::ranges::min(seen, {}, &Sighting::rows).rows < 0) {
      throw UsageError(
          "step: a number among the arguments differs between the ranks, and the loss sees the "
          "whole batch; give all ranks the same number, or an array with one for each sample");
    }
    if (std::ranges::max(seen, {}, &Sighting::rows).rows == 0) continue;
    for (const Sighting& one : seen) shards[place].push_back(static_cast<std::int64_t>(one.rows));
  }
  return shards;
}

ValuesAndGradients differentiate_whole_batch(const Peers::Differentiate& differentiate,
                                             const Tensors& batch, const Shards& shards,
                                             const Variables& generator, DType precision) {
  const std::scoped_lock lock(graph_mutex());
  const bool is_split = !std::ranges::all_of(shards, &Shape::empty);
  Partition partition(next_serial(), tag_of(shards));
  const Tensors arguments = bind_whole_batch(partition, batch, shards);

  // One process has one generator, so every rank draws from rank 0's, and moves its own on as far.
  const Tensors own_state{generator[0].value(), generator[1].value()};
  const Tensors first_state = is_split ? distributed::broadcast(own_state) : own_state;
  VariableValues writes;
  for (std::size_t i = 0; i < generator.size(); ++i) writes.set(generator[i], first_state[i]);

  ValuesAndGradients found;
  {
    const HeldWrites held(writes);
    std::optional<distributed::WholeBatchScope> one_process;
    if (is_split) one_process.emplace();
    found = differentiate(arguments);
  }

  const SymbolicScope symbolic;
  const AutocastScope as_written(DType::Float32);
  const std::vector<std::size_t> places = order_of_making(found.gradients);
  Tensors roots = found.values;
  for (const std::size_t place : places) roots.push_back(found.gradients[place]);
  for (const Variable& variable : writes.variables()) roots.push_back(*writes.find(variable));
  partition.follow(roots);

  for (const Variable& variable : writes.variables()) {
    const Tensor value = partition.whole(*writes.find(variable));
    if (variable != generator[0] && variable != generator[1]) {
      variable.assign(is_split ? value : distributed::broadcast(value));
    } else if (!same_node(value, first_state[0]) && !same_node(value, first_state[1])) {
      variable.assign(variable == generator[0] ? value : own_state[1] + (value - first_state[1]));
    }
  }
  found.values[0] = partition.sum_over_ranks(partition.addend(found.values[0]));
  for (Tensor& other : std::span(found.values).subspan(1)) other = partition.part_or_whole(other);
  for (const std::size_t place : places) {
    Tensor& gradient = found.gradients[place];
    gradient = partition.sum_over_ranks(partition.addend(gradient), precision);
  }
  return found;
}

}  // namespace winesap::train
