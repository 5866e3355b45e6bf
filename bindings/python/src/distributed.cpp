/// The ranks of a job, and what they exchange.
#include "winesap/distributed.hpp"

#include "binding.hpp"

namespace winesap::python {

void bind_distributed(nb::module_& module) {
  define_waiting(module, "rank", distributed::rank);
  define_waiting(module, "world_size", distributed::world_size);
  define_waiting(module, "all_reduce", [](const Tensors& tensors, std::uint8_t op) {
    return distributed::all_reduce(tensors, static_cast<distributed::ReduceOp>(op));
  });
  define_waiting(module, "broadcast_from", [](const Tensors& tensors, int root) {
    return distributed::broadcast(tensors, root);
  });
}

}  // namespace winesap::python
