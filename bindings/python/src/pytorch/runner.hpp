/// Starts the stretches of a tape, on the device or on the host. Everything here needs the graph
/// lock.
#pragma once

#include "host_copies.hpp"
#include "jit.hpp"
#include "readbacks.hpp"

namespace winesap::python::pytorch {

/// What a stretch is for, which says how soon it repays compiling.
enum class Purpose : std::uint8_t {
  /// A few ops for a read, cut out of the tape.
  Check,
  /// Work that no gradient will be taken of.
  Inference,
  /// It ends with an optimizer's step.
  Update,
  /// It has the backward pass of an optimizer's first step, which a read has cut, as a loss
  /// scaler's
  /// does.
  FirstBackward,
  /// Work that a step has beyond the usual, such as filling a cache.
  Setup,
  Other,
};

/// The members are those of `Jit::Work`.
struct Occasion {
  Purpose purpose;
  Jit::Phase phase;
  std::function<bool()> may_be_setup;
};

class Runner {
 public:
  /// `replay` builds the graph of a stretch. See winesap/torch/_device/replay.py.
  Runner(Device device, nb::object replay);

  /// Gives each cell its array, and does not wait. The result says whether an update was skipped,
  /// if it may have been.
  Tensor run(Stretch& stretch, Occasion occasion);
  /// The arrays for its cells, which are computed, uncompiled, only if they are used.
  Tensors defer(Stretch& stretch);

  /// The same elements on the CPU, if the host has them or they are on their way. Else undefined.
  Tensor on_host(const Tensor& array);

  Device device() const { return device_; }

  HostCopies host_copies;
  Jit jit{"a tape of the PyTorch device"};
  /// How many more stretches count as parts of a training step, unless another update comes.
  std::int64_t training_stretches = 0;

 private:
  Jit::Compile when_to_compile(const LiveCode& code, Purpose purpose);
  Tensors run_on_device(Stretch& stretch, Occasion occasion, Jit::Compile compile);
  Tensors run_on_host(const Stretch& stretch);
  Jit::Function graph_of(const Stretch& stretch) const;

  Device device_;
  nb::object replay_;
  Readbacks readbacks_;
  /// Its work is exact, so no saved history needs it.
  Jit host_jit_{"a check on the host"};
};

}  // namespace winesap::python::pytorch
