#include "ranks/point_to_point.hpp"

#include "ranks/launcher.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::ranks {
namespace {

constexpr int kEndingTag = 0;
/// The end of a long message may arrive after its sender's announcement.
constexpr double kStragglerSeconds = 1;

}  // namespace

PointToPoint::PointToPoint(const OpenMpi& mpi) : mpi_(mpi), endings_(job_place().size) {
  for (int rank = 0; rank < job_place().size; ++rank) {
    if (rank != job_place().rank)
      endings_[rank].request = mpi_.start(PeerTransfer{.peer = rank, .tag = kEndingTag});
  }
}

void PointToPoint::announce_end() {
  for (int rank = 0; rank < job_place().size; ++rank) {
    if (rank != job_place().rank)
      mpi_.start(PeerTransfer{.is_send = true, .peer = rank, .tag = kEndingTag});
  }
}

void PointToPoint::start(Posted posted) {
  OpenMpi::Request request = nullptr;
  try {
    request = mpi_.start(*posted.transfer);
  } catch (const Error&) {
    posted.done.set_exception(std::current_exception());
    return;
  }
  open_.push_back({std::move(posted), request});
}

bool PointToPoint::has_ended(int rank) {
  if (rank == PeerTransfer::kAnyPeer) {
    for (int other = 0; other < job_place().size; ++other) {
      if (other != job_place().rank && !has_ended(other)) return false;
    }
    return true;
  }
  Ending& ending = endings_[rank];
  if (!ending.since && ending.request != nullptr && mpi_.is_done(ending.request))
    ending.since = Stopwatch();
  return ending.since && ending.since->seconds() > kStragglerSeconds;
}

bool PointToPoint::is_done(Open& open) {
  PeerTransfer& transfer = *open.posted.transfer;
  if (mpi_.is_done(open.request, transfer)) return true;
  const auto peer = [&] {
    return transfer.peer == PeerTransfer::kAnyPeer ? std::string("every other rank")
                                                   : text("rank {}", transfer.peer);
  };
  const double seconds = open.age.seconds();
  if (has_ended(transfer.peer) && seconds > kStragglerSeconds) {
    throw RankError(text("{} has ended while rank {} still needs it; its own message says why",
                         peer(), job_place().rank));
  }
  if (seconds > open.posted.timeout_seconds) {
    throw RankError(
        text("{} has given no answer for {:.0f} s; match each send with a receive, or raise "
             "WINESAP_RANK_TIMEOUT",
             peer(), open.posted.timeout_seconds));
  }
  return false;
}

std::optional<double> PointToPoint::poll() {
  for (auto next = open_.begin(); next != open_.end();) {
    const auto open = next++;
    try {
      if (!is_done(*open)) continue;
      open->posted.done.set_value();
      open_.erase(open);
    } catch (const Error&) {
      open->posted.done.set_exception(std::current_exception());
      failed_.splice(failed_.end(), open_, open);
    }
  }
  return open_.empty() ? std::nullopt : std::optional(open_.back().age.seconds());
}

}  // namespace winesap::ranks
