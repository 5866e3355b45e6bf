/// A sweep whose step is the batch itself.
#include "data/dataset.hpp"
#include "data/sweep.hpp"
#include "ranks/messages.hpp"
#include "support/text.hpp"
#include "winesap/distributed.hpp"
#include "winesap/error.hpp"

namespace winesap::data {

struct Loader::State {
  Sweep sweep;
  std::uint64_t seed = 0;
  std::int64_t size = 0;
  std::uint64_t passes = 0;
  /// Of the present pass. 0 means that the next one has not begun.
  std::int64_t batches_done = 0;
};

Loader::Loader(const Dataset& dataset, const LoaderOptions& options) {
  Sweep sweep(dataset, {options.batch_size, options.shuffle, options.augment, options.distributed},
              [](const Batch& batch, std::int64_t /*whole_size*/) {
                return batch.targets.defined() ? Tensors{batch.inputs, batch.targets}
                                               : Tensors{batch.inputs};
              });
  const std::int64_t size =
      options.drop_last ? dataset.size() / options.batch_size : sweep.step_count();
  if (size == 0) {
    throw UsageError(
        text("drop_last leaves nothing of {} samples in batches of {}; use smaller ones",
             dataset.size(), options.batch_size));
  }
  if (options.distributed && distributed::world_size() > 1) {
    ranks::require_agreement({{"the data", DatasetAccess::fingerprint(dataset)},
                              {"the batch size", text("{}", options.batch_size)},
                              {"the batches in a pass", text("{}", size)},
                              {"shuffling", text("{}", options.shuffle)},
                              {"the seed", text("{}", options.seed)}});
  }
  state_ = std::make_shared<State>(State{std::move(sweep), options.seed, size});
}

std::int64_t Loader::size() const { return state_->size; }

std::optional<Batch> Loader::next() {
  State& state = *state_;
  if (state.batches_done == state.size) {
    restart();
    return std::nullopt;
  }
  if (state.batches_done == 0) state.sweep.restart(state.seed, ++state.passes);
  const Tensors tensors = state.sweep.next();
  ++state.batches_done;
  return Batch{tensors.front(), tensors.size() > 1 ? tensors[1] : Tensor()};
}

void Loader::restart() { state_->batches_done = 0; }

}  // namespace winesap::data
