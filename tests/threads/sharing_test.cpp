/// Threads that share the library. `make test-threads` runs these under ThreadSanitizer.
#include <filesystem>
#include <future>

#include "support/devices.hpp"
#include "support/disk_cache.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/compile.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap {
namespace {

constexpr int kThreads = 4;
constexpr int kRounds = 40;

void on_threads(const std::function<void(int round)>& work) {
  const Device device = default_device();
  std::vector<std::future<void>> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.push_back(std::async(std::launch::async, [&, thread] {
      const DeviceScope scope(device);
      for (int round = 0; round < kRounds; ++round) work(round * kThreads + thread);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

class Threads : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(Threads);

TEST_P(Threads, BuildOnPendingTensorsThatOthersRun) {
  Tensors shared;
  for (int round = 0; round < kRounds; ++round) shared.push_back(arange(100 + round) * 2);
  on_threads([&](int round) {
    const Tensor& evens = shared[round / kThreads];
    EXPECT_EQ(sum(evens + 1).item<std::int64_t>(), evens.size() * evens.size());
  });
}

TEST_P(Threads, DifferentiateThroughOneVariable) {
  const Variable weight(Tensor::from<float>({1, 2}));
  on_threads([&](int round) {
    const auto loss = [&] { return sum(weight.value() * weight.value()) * round; };
    EXPECT_EQ(value_and_grad(loss, {weight}).gradients[0].to_vector<int>(),
              (std::vector{2 * round, 4 * round}));
  });
}

TEST_P(Threads, LoseNoUpdateOfACompiledStep) {
  const Variable count(zeros({}, DType::Int32));
  const CompiledFunction step = compile([&](const Tensors&) {
    count.assign(count.value() + 1);
    return Tensors{random::uniform({2})};
  });
  on_threads([&](int) {
    const Tensor before = count.value();
    step();
    EXPECT_GT(count.value().item<int>(), before.item<int>());
  });
  EXPECT_EQ(count.value().item<int>(), kThreads * kRounds);
}

TEST(ThreadsOnTheCpu, ShareThePoolAndFreeLargeBuffers) {
  const DeviceScope scope(Device("cpu"));
  const Tensor square = Tensor::from(std::vector<float>(160 * 160, 1), {160, 160});
  on_threads([&](int round) {
    if (round < 16) {
      EXPECT_EQ(matmul(square, square * round).to_vector<float>().back(), 160.0F * round);
    }
  });
}

TEST(DiskCaches, ShareAFolderStayBoundedAndPassOverDamage) {
  constexpr std::uint64_t kLimitBytes = 20'000;
  const test::TemporaryDirectory folder;
  const auto value_of = [](int key) { return std::string(1000, static_cast<char>(key)); };
  on_threads([&](int round) {
    DiskCache cache(folder.path(), kLimitBytes);
    const int key = round / 3;
    cache.store(std::to_string(key), value_of(key));
    EXPECT_EQ(cache.load(std::to_string(key)).value_or(value_of(key)), value_of(key));
  });

  DiskCache cache(folder.path(), kLimitBytes);
  cache.store("last", "right");
  std::uint64_t total_bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    total_bytes += entry.file_size();
    std::string bytes = test::file_bytes(entry.path());
    bytes.back() ^= 1;
    test::write_file(entry.path(), bytes);
  }
  EXPECT_LE(total_bytes, kLimitBytes);
  EXPECT_FALSE(cache.load("last"));
  cache.store("last", "again");
  EXPECT_EQ(cache.load("last"), "again");
}

}  // namespace
}  // namespace winesap
