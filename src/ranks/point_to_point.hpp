/// The sends and receives between two ranks that are in progress. Unlike collectives they may end
/// in any order, so the courier polls them beside its other work. Only its thread comes here.
#pragma once

#include <future>
#include <list>
#include <optional>
#include <vector>

#include "ranks/open_mpi.hpp"
#include "support/stopwatch.hpp"

namespace winesap::ranks {

class PointToPoint {
 public:
  struct Posted {
    std::shared_ptr<PeerTransfer> transfer;
    double timeout_seconds = 0;
    std::promise<void> done = {};
  };

  explicit PointToPoint(const OpenMpi& mpi);

  void start(Posted posted);
  /// Settles those that have ended or failed. Gives the age of the youngest that is left, if any.
  std::optional<double> poll();
  /// Tells the other ranks to wait for this one no longer.
  void announce_end();

 private:
  struct Open {
    Posted posted;
    OpenMpi::Request request = nullptr;
    Stopwatch age = {};
  };

  /// Of one rank: the receive of its announcement, and the time since that came.
  struct Ending {
    OpenMpi::Request request = nullptr;
    std::optional<Stopwatch> since = std::nullopt;
  };

  bool is_done(Open& open);
  bool has_ended(int rank);

  const OpenMpi& mpi_;
  std::list<Open> open_;
  /// MPI may still write their memory.
  std::list<Open> failed_;
  std::vector<Ending> endings_;
};

}  // namespace winesap::ranks
