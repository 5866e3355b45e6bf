/// A program as jobs on the CPU.
#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "cpu/matmul/accelerate.hpp"
#include "cpu/thread_pool.hpp"

namespace winesap::cpu {

/// Groups run one after another, each on all the threads that it is worth.
std::unique_ptr<Executable> make_executable(std::shared_ptr<const compiler::Program> program,
                                            ThreadPool& pool, Accelerate& accelerate);

inline std::byte* address_of(Placement placement) {
  if (placement.buffer == nullptr) return nullptr;
  return placement.buffer->host_address() + placement.offset_bytes;
}

}  // namespace winesap::cpu
