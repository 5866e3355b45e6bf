#include "support/task_queue.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <future>

namespace winesap {
namespace {

TEST(TaskQueue, StartsTheLongestFirstWhileTheCallerGoesOn) {
  std::promise<void> all_added;
  std::vector<std::size_t> order;
  TaskQueue queue(1);
  queue.add({{9, [&] { all_added.get_future().wait(); }}});
  for (const std::size_t length : {2, 7, 4})
    queue.add({{length, [&order, length] { order.push_back(length); }}});
  all_added.set_value();
  queue.wait();
  EXPECT_EQ(order, (std::vector<std::size_t>{7, 4, 2}));
}

TEST(TaskQueue, LosesNoTaskAsItsThreadsComeAndGo) {
  std::atomic<int> done = 0;
  {
    TaskQueue queue(3);
    for (int round = 0; round < 300; ++round)
      queue.add(std::vector<TaskQueue::Task>(round % 5, {0, [&] { ++done; }}));
  }
  EXPECT_EQ(done, 600);
}

}  // namespace
}  // namespace winesap
