#include "gpu/gpu_backend.hpp"

#include "gpu/calibration.hpp"
#include "gpu/executable.hpp"
#include "gpu/tuning.hpp"

namespace winesap::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const Adapter& adapter)
      : engine_(adapter.info, adapter.open()),
        target_(kernels::describe_target(engine_.machine())) {
    calibrate(engine_);
  }

  const DeviceInfo& info() const override { return engine_.info(); }
  const compiler::Target& target() const override { return target_; }
  bool supports(DType dtype) const override { return dtype != DType::Float64; }

  std::shared_ptr<Buffer> allocate(std::uint64_t size_bytes) override {
    return std::make_shared<GpuBuffer>(*this, engine_.allocator(), size_bytes);
  }

  void write(Placement destination, std::span<const std::byte> bytes) override {
    engine_.driver().upload(GpuBuffer::region_of(destination), bytes);
  }

  void read(Placement source, std::span<std::byte> bytes) override {
    engine_.drain();
    engine_.driver().download(GpuBuffer::region_of(source), bytes);
  }

  void copy(Placement source, Placement destination, std::uint64_t size_bytes) override {
    engine_.driver().copy(GpuBuffer::region_of(source), GpuBuffer::region_of(destination),
                          size_bytes);
  }

  std::unique_ptr<Executable> prepare(std::shared_ptr<const compiler::Program> program,
                                      Tier tier) override {
    std::vector<std::optional<kernels::Tiling>> tilings;
    if (tunes_ && tier == Tier::Specialized) tilings = tune_products(engine_, *program);
    return std::make_unique<GpuExecutable>(engine_, std::move(program), tier, tilings);
  }

  void wait() override { engine_.wait(); }
  bool take_index_error() override { return engine_.take_index_error(); }

  std::string calibration() override { return encode_calibration(engine_.machine()); }

  void adopt_calibration(const std::string& stored) override {
    if (stored == calibration()) return;
    // A variant that has failed its check here stays out.
    const std::uint32_t dropped = engine_.machine().dropped;
    decode_calibration(stored, engine_.machine());
    engine_.machine().dropped |= dropped;
    target_ = kernels::describe_target(engine_.machine());
  }

 private:
  bool tunes_ = wants_tuning();
  Engine engine_;
  compiler::Target target_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(const Adapter& adapter) {
  return std::make_unique<GpuBackend>(adapter);
}

}  // namespace winesap::gpu
