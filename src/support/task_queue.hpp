/// Threads for slow work that the caller does not wait for at once, such as compiling kernels.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

namespace winesap {

/// Its threads live only while there are tasks.
class TaskQueue {
 public:
  struct Task {
    /// The longest start first, so that the last to end is a short one.
    std::size_t length = 0;
    /// It must not throw.
    std::function<void()> run;
  };

  explicit TaskQueue(std::size_t most_threads) : most_threads_(most_threads) {}
  ~TaskQueue() { wait(); }
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;

  /// If no thread can be had, the tasks run here and now.
  void add(std::vector<Task> tasks);
  /// Until every task has ended.
  void wait();

 private:
  void work();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable has_emptied_;
  std::multimap<std::size_t, std::function<void()>, std::greater<>> waiting_;
  std::size_t threads_ = 0;
};

}  // namespace winesap
