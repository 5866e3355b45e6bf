/// Loaders, augmentation and streaming.
#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "data/byte_text.hpp"
#include "formats/host_array.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "winesap/winesap.hpp"

namespace winesap::data {
namespace {

using test::has_values;
using test::throws;
using Numbers = std::vector<int>;

Numbers inputs_of_a_pass(Loader& loader) {
  Numbers all;
  while (const auto batch = loader.next()) {
    for (const int value : batch->inputs.to_vector<int>()) all.push_back(value);
  }
  return all;
}

class Batches : public test::OnEachDevice {
 protected:
  Dataset streamed(const Tensor& inputs, const Tensor& targets) const {
    npy::save(folder_ / "x.npy", inputs);
    npy::save(folder_ / "y.npy", targets);
    return Dataset::stream(folder_ / "x.npy", folder_ / "y.npy");
  }

  test::TemporaryDirectory folder_;
};
WINESAP_ON_EACH_DEVICE(Batches);

TEST_P(Batches, EachPassHasEverySampleOnceInANewOrder) {
  Loader loader(Dataset(arange(10), arange(10) * 2), {.batch_size = 4});
  EXPECT_EQ(loader.size(), 3);
  Numbers first = inputs_of_a_pass(loader);
  EXPECT_NE(inputs_of_a_pass(loader), first);
  std::ranges::sort(first);
  EXPECT_EQ(first, arange(10).to_vector<int>());
  const Batch batch = loader.next().value();
  EXPECT_TRUE(has_values(batch.targets, (batch.inputs * 2).to_vector<double>()));
  loader.restart();
  EXPECT_EQ(inputs_of_a_pass(loader).size(), 10U);
}

TEST_P(Batches, OnlyTrainingIsAugmented) {
  const Dataset dataset =
      Dataset(arange(5)).augment([](const Tensor& x) { return x + 1; }).map([](const Tensor& x) {
        return x * 10;
      });
  Loader loader(dataset, {.batch_size = 2, .shuffle = false, .drop_last = true});
  EXPECT_EQ(inputs_of_a_pass(loader), (Numbers{10, 20, 30, 40}));
  EXPECT_TRUE(has_values(train::predict(nn::Identity(), dataset), {0, 10, 20, 30, 40}));
  EXPECT_TRUE(throws<UsageError>([&] { Loader(dataset, {.drop_last = true}); }, "leaves nothing"));
}

TEST_P(Batches, EachImageGetsItsOwnWindowAndMirror) {
  const Tensor images = broadcast_to(reshape(arange(8) + 1, {2, 2, 2}), {200, 2, 2, 2});
  Loader loader(Dataset(images).augment([](const Tensor& x) {
    return random_horizontal_flip(random_crop(x, {1, 2}, {0, 1}));
  }),
                {.batch_size = 200});
  const Numbers first = inputs_of_a_pass(loader);
  std::set<Numbers> seen;
  for (auto image = first.begin(); image != first.end(); image += 4) seen.emplace(image, image + 4);
  const std::set<Numbers> possible{{0, 1, 0, 5}, {1, 2, 5, 6}, {2, 0, 6, 0}, {0, 3, 0, 7},
                                   {3, 4, 7, 8}, {4, 0, 8, 0}, {1, 0, 5, 0}, {2, 1, 6, 5},
                                   {0, 2, 0, 6}, {3, 0, 7, 0}, {4, 3, 8, 7}, {0, 4, 0, 8}};
  EXPECT_EQ(seen, possible);
  EXPECT_NE(inputs_of_a_pass(loader), first);
  EXPECT_TRUE(throws<ShapeError>([&] { random_crop(images, 5, 1); }, "does not fit"));
}

TEST_P(Batches, StreamedTrainingEqualsResidentTraining) {
  const Tensor inputs = random::normal({10, 3});
  const Tensor targets = random::normal({10, 1});
  const auto weights_after = [](const Dataset& dataset) {
    random::manual_seed(1);
    const nn::Linear model(3, 1);
    train::fit(model, optim::SGD(model.parameters(), {.lr = 0.1}), nn::MSELoss(), dataset,
               {.epochs = 2, .batch_size = 5});
    return model.weight().value();
  };
  EXPECT_TRUE(has_values(weights_after(streamed(inputs, targets)),
                         weights_after(Dataset(inputs, targets)).to_vector<double>(), 1e-6));
}

TEST_P(Batches, AFileLargerThanMemoryIsStreamed) {
  // A sparse file of a terabyte, which takes no room on the disk either.
  const std::string header =
      "{'descr': '|u1', 'fortran_order': False, 'shape': (1048576, 1048576)}";
  const std::string lead =
      std::string("\x93NUMPY\1") + '\0' + static_cast<char>(header.size()) + '\0';
  const std::string path = test::write_file(folder_ / "huge.npy", lead + header);
  std::filesystem::resize_file(path, lead.size() + header.size() + (std::uint64_t{1} << 40U));
  reset_peak_memory();
  const std::uint64_t before_bytes = memory_stats().current_bytes;
  Loader loader(Dataset::stream(path), {.batch_size = 2});
  for (int step = 0; step < 3; ++step)
    EXPECT_EQ(loader.next()->inputs.shape(), (Shape{2, 1048576}));
  EXPECT_LT(memory_stats().peak_bytes - before_bytes, 10U << 20U);

  std::filesystem::resize_file(path, 1000);
  EXPECT_TRUE(throws<DataError>([&] { loader.next(); }, "cut short"));
}

TEST_P(Batches, AStreamChecksItsIndicesAndItsFiles) {
  const Dataset dataset = streamed(arange(4) * 10, arange(4));
  EXPECT_TRUE(has_values(dataset.batch(Tensor::from<int>({-1, 1})).inputs, {30, 10}));
  EXPECT_TRUE(throws<IndexError>([&] { dataset.batch(Tensor::from<int>({4})); }, "out of range"));
  EXPECT_TRUE(throws<ShapeError>([&] { streamed(arange(4), arange(3)); }, "count of samples"));
}

TEST_P(Batches, TheTargetsOfATextAreItsNextBytes) {
  std::string bytes(250, '\0');
  std::iota(bytes.begin(), bytes.end(), '\0');
  const TextSplits splits = open_text(test::write_file(folder_ / "text", bytes), 4);
  const Batch last = splits.test.batch(Tensor::from<int>({-1}));
  EXPECT_TRUE(has_values(last.inputs, {245, 246, 247, 248}));
  EXPECT_TRUE(has_values(last.targets, {246, 247, 248, 249}));

  const Batch all = splits.train.batch(arange(splits.train.size()), true);
  EXPECT_TRUE(has_values(all.targets, (all.inputs + 1).to_vector<double>()));
  std::set<int> shifts;
  const Numbers targets = all.targets.to_vector<int>();
  for (std::size_t place = 0; place < targets.size(); place += 4) shifts.insert(targets[place] % 4);
  EXPECT_EQ(shifts.size(), 4U);
  EXPECT_LT(std::ranges::max(targets), 225);
  EXPECT_EQ(open_text(folder_ / "text", 256).context, 24);
}

TEST(Spool, MovesToTheDiskPastItsLimit) {
  Spool spool(4);
  for (const char* part : {"abc", "def", "g"}) spool.append(part);
  const HostBytes bytes = std::move(spool).finish();
  EXPECT_EQ(bytes.view(), "abcdefg");
}

}  // namespace
}  // namespace winesap::data
