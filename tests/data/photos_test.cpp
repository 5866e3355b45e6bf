/// Photos, and folders of them.
#include <algorithm>
#include <filesystem>

#include "data/images.hpp"
#include "formats/photo.hpp"
#include "support/expectations.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

using test::jpeg_bytes;
using test::png_bytes;
using Names = std::vector<std::string>;

class Photos : public ::testing::Test {
 protected:
  std::string write(const std::string& name, const std::string& bytes) const {
    std::filesystem::create_directories(std::filesystem::path(folder_ / name).parent_path());
    return test::write_file(folder_ / name, bytes);
  }
  void write_class(const std::string& name, int count) const {
    for (int i = 0; i < count; ++i)
      write(text("{}/{}.png", name, i), png_bytes(i + 1, 1, std::string(3 * (i + 1), 'x')));
  }
  ImageCollection collection(std::uint64_t seed = 0) const {
    return read_image_collection(folder_.path(), {.side = 2, .seed = seed});
  }
  ::testing::AssertionResult refused(const std::string& words) const {
    return test::throws<DataError>([&] { collection(); }, words);
  }

  test::TemporaryDirectory folder_;
};

TEST_F(Photos, TheCentredSquareIsKept) {
  EXPECT_EQ(read_photo(write("wide.png", png_bytes(4, 1, "abcdefgh")), 2), "bcfgbcfgbcfg");
  EXPECT_EQ(read_photo(write("tall.png", png_bytes(1, 3, "abcdefghi")), 1), "def");
  EXPECT_EQ(read_photo(write("dot.png", png_bytes(1, 3, "rgb")), 2), "rrrrggggbbbb");
}

TEST_F(Photos, FineStripesAverageOut) {
  std::string stripes;
  for (int i = 0; i < 60 * 60; ++i) stripes += i % 2 == 0 ? '\0' : 'd';
  for (const char grey : read_photo(write("stripes.png", png_bytes(60, 1, stripes)), 3))
    EXPECT_NEAR(grey, 'd' / 2.0, 2);
}

TEST_F(Photos, WhatIsTransparentBecomesWhite) {
  EXPECT_EQ(read_photo(write("clear.png", png_bytes(1, 4, {1, 2, 3, 0})), 1), "\xFF\xFF\xFF");
  EXPECT_EQ(read_photo(write("half.png", png_bytes(1, 2, {0, '\x80'})), 1), "\x7F\x7F\x7F");
}

TEST_F(Photos, EachExifOrientationIsTurnedUpright) {
  std::string quarters;
  for (int i = 0; i < 16 * 16; ++i)
    quarters.append(3, static_cast<char>(40 * (i / 128 * 2 + i % 16 / 8)));
  const Names expected{"0123", "0123", "1032", "3210", "2301",
                       "0213", "2031", "3120", "1302", "0123"};
  for (std::size_t orientation = 0; orientation < expected.size(); ++orientation) {
    const std::string planes =
        read_photo(write("a.jpg", jpeg_bytes(16, quarters, static_cast<char>(orientation))), 16);
    std::string corners;
    for (const int corner : {0, 15, 240, 255})
      corners += std::to_string((planes[corner] + 20) / 40);
    EXPECT_EQ(corners, expected[orientation]) << orientation;
  }
}

TEST_F(Photos, EveryCutOfAFileIsRefused) {
  const std::string pixels(48, 'x');
  for (const std::string& whole : {png_bytes(4, 3, pixels), jpeg_bytes(4, pixels, 6)}) {
    for (std::size_t size = 0; size < whole.size() - 4; ++size) {
      const std::string path = write("cut", whole.substr(0, size));
      EXPECT_TRUE(test::throws<DataError>([&] { read_photo(path, 2); }, path)) << size;
    }
  }
  const std::string heic = write("a.jpg", std::string(4, '\0') + "ftypheic");
  EXPECT_TRUE(test::throws<DataError>([&] { read_photo(heic, 2); }, "sips"));
}

TEST_F(Photos, AJpegWithAnImpossibleTableNeverReachesTheDecoder) {
  std::string bytes = jpeg_bytes(1, "rgb");
  bytes.replace(bytes.find("\xFF\xC4") + 5, 16, 16, '\xFE');
  EXPECT_TRUE(test::throws<DataError>([&] { read_photo(write("a.jpg", bytes), 1); }, "or damaged"));
}

TEST_F(Photos, AFifthOfEachClassIsHeldOutAndLitterIsPassedOver) {
  write_class("cats", 10);
  write_class("dogs/puppies", 4);
  write("dogs/A.JPEG", jpeg_bytes(1, "rgb"));
  for (const char* name : {".DS_Store", "cats/.DS_Store", "cats/._0.png", "__MACOSX/cats/0.png",
                           "README.md", "class_to_idx.json"})
    write(name, "not a photo");
  std::filesystem::create_directory_symlink(folder_ / "cats", folder_ / "cats/again");
  ::testing::internal::CaptureStderr();
  const ImageCollection photos = collection();
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(photos.classes, (Names{"cats", "dogs"}));
  EXPECT_EQ(photos.train.shape, (Shape{12, 3, 2, 2}));
  EXPECT_EQ(photos.test.labels, (std::vector<std::int32_t>{0, 0, 1}));
  for (const std::string& file : photos.test.files)
    EXPECT_EQ(std::ranges::count(photos.train.files, file), 0);
  EXPECT_EQ(collection().test.files, photos.test.files);
  EXPECT_NE(collection(1).test.files, photos.test.files);
}

TEST_F(Photos, WhatIsLeftOutIsNamed) {
  write_class("cats", 3);
  write_class("dogs", 3);
  write("cats/empty.jpg", "");
  write("dogs/IMG_1.HEIC", "x");
  write("birds/.DS_Store", "x");
  ::testing::internal::CaptureStderr();
  const ImageCollection photos = collection();
  const std::string warnings = ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(photos.train.labels.size() + photos.test.labels.size(), 6U);
  for (const char* name : {"empty.jpg", "IMG_1.HEIC", "birds"})
    EXPECT_NE(warnings.find(name), std::string::npos) << name;
  EXPECT_TRUE(
      test::throws<DataError>([&] { read_photos({folder_ / "cats/empty.jpg"}, 2); }, "not a JPEG"));
}

TEST_F(Photos, AGivenSplitIsKept) {
  write_class("Train/cats", 5);
  write_class("Train/dogs", 5);
  write_class("val/dogs", 2);
  EXPECT_EQ(collection().train.labels.size(), 10U);
  EXPECT_EQ(collection().test.labels, (std::vector<std::int32_t>{1, 1}));
  write_class("val/ducks", 1);
  EXPECT_TRUE(refused("\"ducks\""));
}

TEST_F(Photos, AClassMayBeNamedTrain) {
  write_class("train", 1);
  EXPECT_TRUE(refused("two or more classes"));
  write_class("test", 1);
  EXPECT_TRUE(refused("too few photos"));
  write_class("test", 2);
  EXPECT_EQ(collection().classes, (Names{"test", "train"}));
  write("train/0.png", "damaged");
  EXPECT_TRUE(refused("no photo of \"train\""));
}

}  // namespace
}  // namespace winesap::data
