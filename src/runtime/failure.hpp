/// A check that is known to have failed. Everything here needs the graph lock.
#pragma once

#include <memory>
#include <string>
#include <thread>

#include "graph/node.hpp"

namespace winesap {

/// Failures that have met in one value are joined, and from then on are thrown as one. So a loop of
/// bad steps costs its user one error.
class Failure {
 public:
  Failure(const Complaint& complaint, std::int32_t evidence, const std::string& device_id,
          std::thread::id thread);

  /// The failure that stands for both, either of which may be null.
  static std::shared_ptr<Failure> join(std::shared_ptr<Failure> a, std::shared_ptr<Failure> b);
  /// The same complaint, not yet thrown, for this thread.
  std::shared_ptr<Failure> renewed() const;

  bool was_thrown() const { return leader().was_thrown_; }
  /// Whether it still has to be reported, and no other stands for it.
  bool is_unread() const { return !leader_ && !was_thrown_; }
  void mark_thrown();
  [[noreturn]] void throw_for(Harm harm);

  const std::string& message() const { return message_; }
  /// The thread that started the work.
  std::thread::id thread() const { return thread_; }

 private:
  const Failure& leader() const { return leader_ ? leader_->leader() : *this; }

  std::string message_;
  bool is_about_index_;
  std::thread::id thread_;
  /// The older of two leads, which keeps the chains short.
  std::uint64_t age_;
  std::shared_ptr<Failure> leader_;
  bool was_thrown_ = false;
};

}  // namespace winesap
