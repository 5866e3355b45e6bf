#include "support/task_queue.hpp"

#include <system_error>
#include <thread>
#include <utility>

namespace winesap {

void TaskQueue::add(std::vector<Task> tasks) {
  std::unique_lock lock(mutex_);
  for (Task& task : tasks) waiting_.emplace(task.length, std::move(task.run));
  for (std::size_t started = 0; started < tasks.size() && threads_ < most_threads_; ++started) {
    ++threads_;
    lock.unlock();
    try {
      std::thread(&TaskQueue::work, this).detach();
    } catch (const std::system_error&) {
      work();
      return;
    }
    lock.lock();
  }
}

void TaskQueue::wait() {
  std::unique_lock lock(mutex_);
  has_emptied_.wait(lock, [this] { return threads_ == 0; });
}

void TaskQueue::work() {
  std::unique_lock lock(mutex_);
  while (!waiting_.empty()) {
    std::function<void()> task = std::move(waiting_.extract(waiting_.begin()).mapped());
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
  if (--threads_ == 0) has_emptied_.notify_all();
}

}  // namespace winesap
