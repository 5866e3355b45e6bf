/// The ranks of a job, and what they exchange.
#include "winesap/distributed.hpp"

#include <nanobind/ndarray.h>

#include <memory>
#include <tuple>

#include "binding.hpp"
#include "callback.hpp"
#include "ranks/courier.hpp"
#include "runtime/collectives.hpp"
#include "train/batch_survey.hpp"

namespace winesap::python {
namespace {

using HostBytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// A transfer in another library's memory, which only a thread of Python may release.
class HostTransfer {
 public:
  HostTransfer(const HostBytes& memory, Collective collective, DType dtype, int root,
               std::uint64_t label, double timeout_seconds)
      : memory_(std::make_unique<HostBytes>(memory)),
        delivery_(
            ranks::send({collective, dtype, root, bytes(), nullptr, label}, timeout_seconds)) {}

  HostTransfer(const HostBytes& memory, bool is_send, int peer, int tag, double timeout_seconds)
      : memory_(std::make_unique<HostBytes>(memory)),
        with_peer_(std::make_shared<ranks::PeerTransfer>(
            ranks::PeerTransfer{is_send, peer, tag, bytes()})),
        delivery_(ranks::post(with_peer_, timeout_seconds)) {}

  ~HostTransfer() {
    // MPI may yet write there.
    if (!has_succeeded_) std::ignore = memory_.release();
  }
  HostTransfer(const HostTransfer&) = delete;
  HostTransfer& operator=(const HostTransfer&) = delete;

  bool is_done() const { return delivery_.is_done(); }

  /// Gives the other rank of a send or a receive. It answers only once.
  std::optional<int> wait() {
    delivery_.wait();
    has_succeeded_ = true;
    return with_peer_ ? std::optional(with_peer_->peer) : std::nullopt;
  }

 private:
  std::span<std::byte> bytes() const {
    return std::as_writable_bytes(std::span(memory_->data(), memory_->size()));
  }

  std::unique_ptr<HostBytes> memory_;
  std::shared_ptr<ranks::PeerTransfer> with_peer_;
  ranks::Delivery delivery_;
  bool has_succeeded_ = false;
};

void bind_host_transfers(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<Collective>(module, "Collective")
      .value("sum", Collective::Sum)
      .value("max", Collective::Max)
      .value("min", Collective::Min)
      .value("broadcast", Collective::Broadcast);
  nb::class_<HostTransfer> transfer(module, "HostTransfer");
  transfer
      .def(nb::init<const HostBytes&, Collective, DType, int, std::uint64_t, double>(),
           "memory"_a.noconvert(), "collective"_a, "dtype"_a, "root"_a, "label"_a,
           "timeout_seconds"_a)
      .def(nb::init<const HostBytes&, bool, int, int, double>(), "memory"_a.noconvert(),
           "is_send"_a, "peer"_a, "tag"_a, "timeout_seconds"_a)
      .def("is_done", &HostTransfer::is_done);
  define_waiting(transfer, "wait", &HostTransfer::wait);
}

}  // namespace

void bind_distributed(nb::module_& module) {
  define_waiting(module, "rank", distributed::rank);
  define_waiting(module, "world_size", distributed::world_size);
  define_waiting(module, "all_reduce", [](const Tensors& tensors, std::uint8_t op) {
    return distributed::all_reduce(tensors, static_cast<distributed::ReduceOp>(op));
  });
  define_waiting(module, "broadcast_from", [](const Tensors& tensors, int root) {
    return distributed::broadcast(tensors, root);
  });
  define_waiting(module, "sum_in_order", distributed::sum_in_order);
  define_waiting(module, "broadcast_in_order", distributed::broadcast_in_order);
  bind_host_transfers(module);

  nb::class_<train::BatchSurvey> survey(module, "BatchSurvey");
  survey.def(nb::init<DType>());
  define_waiting(survey, "ask", &train::BatchSurvey::ask);
  define_waiting(survey, "settle", &train::BatchSurvey::settle);
  define_waiting(survey, "guard", &train::BatchSurvey::guard);
}

}  // namespace winesap::python
