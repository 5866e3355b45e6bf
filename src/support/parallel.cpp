#include "support/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace winesap {

void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& task,
                      std::size_t most_threads) {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::size_t number = next++; number < count && !has_failed; number = next++)
        task(number);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };

  std::size_t wanted = std::min(count, most_threads);
  if (wanted > 1) wanted = std::min<std::size_t>(wanted, std::thread::hardware_concurrency());
  std::vector<std::thread> others;
  others.reserve(wanted);
  try {
    while (others.size() + 1 < wanted) others.emplace_back(work);
  } catch (const std::system_error&) {
    // The threads that did start share the work.
    others.shrink_to_fit();
  }
  work();
  for (std::thread& other : others) other.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace winesap
