/// A thread that carries out transfers in their order, beside the work of the device.
///
/// MPI trusts that all ranks make the same calls, and gives wrong numbers or hangs if they do not.
/// So the ranks first compare a signature of each transfer. A rank that ends sends a last one.
#pragma once

#include <future>

#include "ranks/transfer.hpp"

namespace winesap::ranks {

/// A transfer that has been started.
class Delivery {
 public:
  explicit Delivery(std::future<void> done) : done_(std::move(done)) {}
  /// Throws RankError if a rank has ended, is at another call, or gives no answer in time.
  void wait();
  bool is_done() const;

 private:
  std::future<void> done_;
};

/// The first call joins the job, and throws UsageError if Open MPI cannot be loaded.
/// Only for a job of several ranks.
void join_job();
Delivery send(Transfer transfer);
/// These wait for the other ranks at least that long, whatever WINESAP_RANK_TIMEOUT says.
Delivery send(Transfer transfer, double timeout_seconds);
/// Its memory must last until the delivery has succeeded, and else for good.
Delivery post(std::shared_ptr<PeerTransfer> transfer, double timeout_seconds);

}  // namespace winesap::ranks
