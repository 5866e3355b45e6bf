/// IDX and CIFAR-10 files, the folders that hold them, and checked downloads.
#include "data/images.hpp"

#include <filesystem>

#include "data/download.hpp"
#include "formats/input_file.hpp"
#include "support/expectations.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "support/requirements.hpp"
#include "support/sha256.hpp"
#include "winesap/error.hpp"
#include "winesap/ops/elementwise.hpp"

namespace winesap::data {
namespace {

using test::idx_bytes;
using test::throws;
using test::write_file;

class ImageFiles : public ::testing::Test {
 protected:
  void write_idx_collection() const {
    test::write_gzip(folder_ / "train-images-idx3-ubyte.gz",
                     idx_bytes({2, 1, 2}, {0, 51, '\xFF', 102}));
    write_file(folder_ / "train-labels-idx1-ubyte", idx_bytes({2}, {2, 0}));
    write_file(folder_ / "t10k-images-idx3-ubyte", idx_bytes({1, 1, 2}, "ab"));
    write_file(folder_ / "t10k-labels-idx1-ubyte", idx_bytes({1}, {3}));
  }
  ::testing::AssertionResult refuses_folder(const std::string& words) const {
    return throws<DataError>([&] { read_image_collection(folder_.path()); }, words);
  }
  ::testing::AssertionResult refuses_idx(const std::string& bytes, const std::string& words) const {
    return throws<DataError>([&] { read_idx_images(write_file(folder_ / "idx", bytes)); }, words);
  }
  static std::string cifar_record(char label) { return label + std::string(3072, 'x'); }

  test::TemporaryDirectory folder_;
};

TEST_F(ImageFiles, AnIdxFolderBecomesBatchesFromZeroToOne) {
  write_idx_collection();
  write_file(folder_ / "._train-labels-idx1-ubyte", "what macOS leaves on a foreign disk");
  const ImageSplits images = load_images(folder_.path());
  const Batch batch = images.train.batch(Tensor::from<int>({1, 0}));
  EXPECT_EQ(batch.inputs.shape(), (Shape{2, 1, 1, 2}));
  EXPECT_TRUE(test::has_values(batch.inputs, {1, 0.4, 0, 0.2}, 1e-6));
  EXPECT_TRUE(test::has_values(batch.targets, {0, 2}));
  EXPECT_EQ(images.test.size(), 1);
  EXPECT_EQ(images.classes, (std::vector<std::string>{"0", "1", "2", "3"}));
}

TEST_F(ImageFiles, ColourIdxBecomesChannelsFirst) {
  const Images images =
      read_idx_images(write_file(folder_ / "idx", idx_bytes({1, 4, 1, 3}, "rgbRGBrgbRGB")));
  EXPECT_EQ(images.shape, (Shape{1, 3, 4, 1}));
  const Tensor batch = to_dataset(images).batch(Tensor::from<int>({0})).inputs;
  EXPECT_TRUE(test::has_values(batch * kWhite,
                               {'r', 'R', 'r', 'R', 'g', 'G', 'g', 'G', 'b', 'B', 'b', 'B'}, 1e-6));
}

TEST_F(ImageFiles, EveryCutOfAnIdxFileIsRefused) {
  const std::string plain = idx_bytes({2, 2, 2}, "abcdefgh");
  for (const std::string& whole :
       {plain, test::file_bytes(test::write_gzip(folder_ / "whole.gz", plain))}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_TRUE(refuses_idx(whole.substr(0, size), "cut off")) << size;
    }
  }
}

TEST_F(ImageFiles, DamagedIdxFilesAreNamed) {
  EXPECT_TRUE(refuses_idx("<html>Not found</html>", "not an IDX file"));
  EXPECT_TRUE(refuses_idx({0, 0, 0x0D, 1, 0, 0, 0, 0}, "unsigned bytes"));
  EXPECT_TRUE(refuses_idx(idx_bytes({1, 1, 1}, "ab"), "more bytes"));
  EXPECT_TRUE(refuses_idx(idx_bytes({0, 2, 2}, ""), "empty"));
  EXPECT_TRUE(refuses_idx(idx_bytes({~0U, ~0U, ~0U}, ""), "header damaged"));
  EXPECT_TRUE(refuses_idx(idx_bytes({2}, "ab"), "that of labels"));
}

TEST_F(ImageFiles, AFolderThatDoesNotAddUpIsNamed) {
  EXPECT_TRUE(refuses_folder("neither IDX"));
  write_idx_collection();
  write_file(folder_ / "t10k-images-idx3-ubyte", idx_bytes({1, 2, 1}, "ab"));
  EXPECT_TRUE(refuses_folder("a test image [1, 2, 1]"));
  write_file(folder_ / "train-labels-idx1-ubyte", idx_bytes({3}, "abc"));
  EXPECT_TRUE(refuses_folder("holds 3 labels"));
  std::filesystem::remove(folder_ / "train-labels-idx1-ubyte");
  EXPECT_TRUE(refuses_folder("train-labels-idx1-ubyte is missing"));
}

TEST_F(ImageFiles, CifarBatchesAreJoinedAndNamed) {
  for (char batch = 1; batch <= 5; ++batch) {
    write_file(folder_ / ("data_batch_" + std::to_string(batch) + ".bin"), cifar_record(batch));
  }
  write_file(folder_ / "test_batch.bin", cifar_record(0) + cifar_record(1));
  write_file(folder_ / "batches.meta.txt", "plane\r\ncar\n\n");
  const ImageCollection images = read_image_collection(folder_.path());
  EXPECT_EQ(images.train.labels, (std::vector<std::int32_t>{1, 2, 3, 4, 5}));
  EXPECT_EQ(images.test.shape, (Shape{2, 3, 32, 32}));
  EXPECT_EQ(images.classes, (std::vector<std::string>{"plane", "car", "2", "3", "4", "5"}));

  write_file(folder_ / "test_batch.bin", cifar_record(10));
  EXPECT_TRUE(refuses_folder("the label 10"));
  write_file(folder_ / "data_batch_3.bin", cifar_record(1).substr(1));
  EXPECT_TRUE(refuses_folder("data_batch_3.bin is cut off"));
  std::filesystem::remove(folder_ / "data_batch_3.bin");
  EXPECT_TRUE(refuses_folder("data_batch_3.bin does not exist"));
}

TEST(Sha256, MatchesTheStandardsExamples) {
  EXPECT_EQ(sha256(""), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
}

TEST_F(ImageFiles, ADownloadEntersTheCacheOnlyWithTheRightChecksum) {
  WINESAP_REQUIRE(test::has_program("curl"), "curl");
  const DataSource source{folder_ / "installed",
                          folder_ / "cache",
                          "file://" + folder_.path(),
                          {{"a.gz", sha256("a")}}};
  EXPECT_TRUE(throws<Error>([&] { find_or_download(source); }, "cannot download"));
  test::write_gzip(folder_ / "a.gz", "something else");
  EXPECT_TRUE(throws<Error>([&] { find_or_download(source); }, "wrong checksum"));
  EXPECT_TRUE(std::filesystem::is_empty(source.cache_folder));

  test::write_gzip(folder_ / "a.gz", "a");
  EXPECT_EQ(find_or_download(source), source.cache_folder);
  std::filesystem::remove(folder_ / "a.gz");
  EXPECT_EQ(find_or_download(source), source.cache_folder);
}

TEST(FashionMnist, TheChecksumsAreThoseOfDebiansFiles) {
  const DataSource source = fashion_mnist_source();
  WINESAP_REQUIRE(find_downloaded(source), "Fashion-MNIST");
  for (const RemoteFile& file : source.files) {
    EXPECT_EQ(sha256(read_file(*find_downloaded(source) + "/" + file.name)), file.sha256);
  }
}

}  // namespace
}  // namespace winesap::data
