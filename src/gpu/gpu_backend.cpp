#include "gpu/gpu_backend.hpp"

#include "gpu/calibration.hpp"
#include "gpu/executable.hpp"
#include "gpu/tuning.hpp"
#include "platform/memory.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(const Adapter& adapter, const Clock& clock)
      : open_(adapter.open),
        engine_(adapter.info, open_()),
        calibration_(calibrate(engine_, clock)),
        tuner_(*this, engine_, Tuner::wanted_mode(), calibration_.identity, clock),
        target_(kernels::describe_target(engine_.machine())) {}

  const DeviceInfo& info() const override { return engine_.info(); }
  const compiler::Target& target() const override { return target_; }
  bool supports(DType dtype) const override { return dtype != DType::Float64; }

  std::shared_ptr<Buffer> allocate(std::uint64_t size_bytes) override {
    require_room(size_bytes);
    return std::make_shared<GpuBuffer>(*this, engine().allocator(), size_bytes, spare_bytes());
  }

  void write(Placement destination, std::span<const std::byte> bytes) override {
    Driver& driver = engine().driver();
    const Region region = kept_region(destination);
    if (static_cast<GpuBuffer&>(*destination.buffer).move_and_fill(bytes, spare_bytes())) return;
    driver.upload(region, bytes);
  }

  void read(Placement source, std::span<std::byte> bytes) override {
    engine().drain();
    engine_.driver().download(kept_region(source), bytes);
  }

  void copy(Placement source, Placement destination, std::uint64_t size_bytes) override {
    engine().driver().copy(kept_region(source), kept_region(destination), size_bytes);
  }

  std::unique_ptr<Executable> prepare(std::shared_ptr<const compiler::Program> program,
                                      Tier tier) override {
    return std::make_unique<GpuExecutable>(engine(), tuner_, std::move(program), tier);
  }

  void wait() override { engine().wait(); }

  std::string calibration() override { return encode_calibration(engine_.machine()); }

  void adopt_calibration(const std::string& stored) override {
    if (stored == calibration()) return;
    // A variant that has failed its check here stays out.
    const std::uint32_t dropped = engine_.machine().dropped;
    decode_calibration(stored, engine_.machine());
    engine_.machine().dropped |= dropped;
    target_ = kernels::describe_target(engine_.machine());
  }

  bool reopen_if_failed() override {
    if (fork_depth_ != fork_depth()) return false;
    try {
      engine_.driver().wait();
      return false;
    } catch (const DeviceError&) {
      engine_.start_over(open_());
      return true;
    }
  }

  CalibrationReport report() {
    const kernels::Machine& machine = engine_.machine();
    CalibrationReport found{std::string(machine.profile.name),
                            !machine.profile.is_fitted,
                            machine.capabilities.compute_units,
                            machine.capabilities.units_are_guessed,
                            {},
                            {}};
    for (const kernels::Variant variant : kernels::kVariants) {
      if (!machine.allows(variant)) found.dropped_variants.emplace_back(to_string(variant));
    }
    for (const Timing& timing : calibration_.timings)
      found.measurements.push_back(describe_timing(timing));
    return found;
  }

 private:
  Engine& engine() {
    require_same_process(info(), fork_depth_);
    return engine_;
  }

  static Region kept_region(Placement placement) {
    GpuBuffer::require_kept(placement);
    return GpuBuffer::region_of(placement);
  }

  std::uint64_t offered_bytes() override {
    const Driver& driver = engine().driver();
    std::uint64_t offer = driver.offered_bytes();
    if (offer == 0) offer = UINT64_MAX;
    if (!driver.capabilities().unified_memory) return offer;
    return std::min(offer, engine_.allocator().held_bytes() + available_memory_bytes());
  }

  std::uint64_t cached_bytes() override {
    const std::uint64_t held_bytes = engine_.allocator().held_bytes();
    return held_bytes - std::min(held_bytes, memory_stats().current_bytes);
  }

  // The driver keeps what unfinished work uses.
  void release_cached() override {
    engine().wait();
    engine_.allocator().empty_cache();
  }

  int fork_depth_ = fork_depth();
  std::function<std::unique_ptr<Driver>()> open_;
  Engine engine_;
  Calibration calibration_;
  Tuner tuner_;
  compiler::Target target_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(const Adapter& adapter, const Clock& clock) {
  return std::make_unique<GpuBackend>(adapter, clock);
}

std::optional<CalibrationReport> describe_calibration(Device device) {
  auto* const gpu = dynamic_cast<GpuBackend*>(&DeviceAccess::backend(device));
  return gpu != nullptr ? std::optional(gpu->report()) : std::nullopt;
}

void require_same_process(const DeviceInfo& device, int loading_depth) {
  if (loading_depth == fork_depth()) return;
  throw DeviceError(
      text("{} cannot be used in a forked child, as its parent had loaded the driver; start the "
           "process with spawn, as multiprocessing.get_context(\"spawn\") does, or use \"cpu\"",
           device.id));
}

}  // namespace winesap::gpu
