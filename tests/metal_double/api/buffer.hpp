/// MTLBuffer. While committed work has yet to use one, its pages are protected from the CPU.
#pragma once

#include "metal_double/api/device.hpp"
#include "metal_double/executor/watched_memory.hpp"

namespace metal_double {

class Buffer final : public Object {
 public:
  static constexpr const char* kClass = "MTLBuffer";
  Buffer(Device& device, std::uint64_t length, bool is_private);
  ~Buffer() override;

  void* contents() const;
  std::uint64_t length() const { return memory_.size_bytes(); }
  std::uint64_t gpu_address() const;

  const Device& device() const { return device_; }
  WatchedMemory& memory() { return memory_; }

  /// Committed work starts or stops having a claim, as `change` is 1 or -1.
  void add_claim(bool writes, int change);
  /// Until the next change of claims, the double itself may read and write it.
  void open_for_gpu();

 private:
  void protect(int protection);

  Device& device_;
  WatchedMemory memory_;
  bool is_private_;
  int readers_ = 0;
  int writers_ = 0;
  int protection_;
};

}  // namespace metal_double
