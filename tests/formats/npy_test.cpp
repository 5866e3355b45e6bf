/// .npy and .npz files. The Python tests exchange them with NumPy itself.
#include "formats/npy.hpp"

#include "data/images.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::npy {
namespace {

using test::has_values;
using test::throws;
using test::write_file;

class NumpyFiles : public test::OnCpu {
 protected:
  Tensor load_with(const std::string& type, const std::string& rest,
                   const std::string& elements) const {
    const std::string header = "{'descr': " + type + ", 'fortran_order': " + rest + ", }\n";
    const std::string lead =
        std::string("\x93NUMPY\1") + '\0' + static_cast<char>(header.size()) + '\0';
    return load(write_file(path_, lead + header + elements));
  }

  test::TemporaryDirectory folder_;
  std::string path_ = folder_ / "a.npy";
};

TEST_F(NumpyFiles, EachDtypeAndRankComesBack) {
  for (int type = 0; type <= static_cast<int>(DType::Float64); ++type) {
    const auto dtype = static_cast<DType>(type);
    if (dtype == DType::BFloat16) continue;
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{2, 0, 3}}) {
      const Tensor saved = ones(shape, dtype);
      save(path_, saved);
      const Tensor loaded = load(path_);
      EXPECT_EQ(loaded.dtype(), dtype);
      EXPECT_EQ(loaded.shape(), shape);
      EXPECT_TRUE(has_values(loaded, saved.to_vector<double>()));
    }
  }
  EXPECT_TRUE(throws<TypeError>([&] { save(path_, ones({1}, DType::BFloat16)); }, "safetensors"));
  EXPECT_EQ(load(path_).dtype(), DType::Float64);
}

TEST_F(NumpyFiles, OtherOrdersAreConverted) {
  EXPECT_TRUE(
      has_values(load_with("'|u1'", "True, 'shape': (2, 3)", "\1\2\3\4\5\6"), {1, 3, 5, 2, 4, 6}));
  EXPECT_TRUE(has_values(load_with("'>i2'", "False, 'shape': (2L,)", "\1\2\3\4"), {0x102, 0x304}));
}

TEST_F(NumpyFiles, WhatCannotBeATensorIsNamed) {
  const auto refused = [&](const std::string& type, const std::string& shape,
                           const std::string& words) {
    return throws<DataError>([&] { load_with(type, "False, 'shape': " + shape, "12345678"); },
                             words);
  };
  EXPECT_TRUE(refused("'|O'", "(1,)", "pickle"));
  EXPECT_TRUE(refused("'<c8'", "(1,)", "<c8"));
  EXPECT_TRUE(refused("[('a', '<i8')]", "(1,)", "records"));
  EXPECT_TRUE(refused("'<i8'", "(-1,)", "header"));
  EXPECT_TRUE(refused("'<i8'", "(0, 4294967296, 4294967296)", "impossible"));
  EXPECT_TRUE(refused("'<i4'", "(1,)", "more than one array"));
}

TEST_F(NumpyFiles, EveryCutIsRefused) {
  save(path_, arange(3));
  const std::string array = test::file_bytes(path_);
  for (std::size_t size = 0; size < array.size(); ++size)
    EXPECT_TRUE(
        throws<DataError>([&] { load(write_file(path_, array.substr(0, size))); }, "cut off"))
        << size;
  save_archive(path_, {{"a", arange(3)}});
  EXPECT_TRUE(throws<DataError>([&] { load(path_); }, ".npz"));
  const std::string archive = test::file_bytes(path_);
  // The last record ends in the length of a comment, which nothing needs.
  for (std::size_t size = 2; size < archive.size() - 2; ++size)
    EXPECT_TRUE(throws<DataError>([&] { load_archive(write_file(path_, archive.substr(0, size))); },
                                  "cut off"))
        << size;
}

TEST_F(NumpyFiles, NoChangedByteOfAnArchiveGivesWrongValues) {
  for (const bool compressed : {false, true}) {
    save_archive(path_, {{"a", arange(3)}}, compressed);
    const std::string archive = test::file_bytes(path_);
    std::size_t refusals = 0;
    for (std::size_t place = 0; place < archive.size(); ++place) {
      std::string changed = archive;
      changed[place] ^= 0x10;
      try {
        EXPECT_TRUE(has_values(load_archive(write_file(path_, changed)).at("a"), {0, 1, 2}));
      } catch (const DataError&) {
        ++refusals;
      }
    }
    EXPECT_GT(refusals, 100U);
  }
}

TEST_F(NumpyFiles, ArchivesKeepNamesAndCompress) {
  const std::map<std::string, Tensor> saved{{"0.weight", arange(200000) % 7},
                                            {"größe/b", ones({})}};
  save_archive(path_, saved, true);
  EXPECT_LT(test::file_bytes(path_).size(), 10000U);
  const auto loaded = load_archive(path_);
  ASSERT_EQ(loaded.size(), 2U);
  for (const auto& [name, tensor] : saved)
    EXPECT_TRUE(has_values(loaded.at(name), tensor.to_vector<double>()));
  save_archive(path_, {});
  EXPECT_TRUE(load_archive(path_).empty());
}

TEST_F(NumpyFiles, FourArraysAreACollectionOfImages) {
  const Tensor pixels = astype(reshape(arange(24), {2, 4, 1, 3}), DType::UInt8);
  std::map<std::string, Tensor> arrays{{"x_train", pixels},
                                       {"x_test", pixels},
                                       {"y_train", Tensor::from<std::int64_t>({2, 0})},
                                       {"y_test", Tensor::from<std::uint8_t>({1, 1}, {2, 1})}};
  const auto load_images = [&] {
    save_archive(folder_ / "images.npz", arrays);
    return data::load_images(folder_ / "images.npz");
  };
  for (const auto& [name, tensor] : arrays) save(folder_ / (name + ".npy"), tensor);
  for (const data::ImageSplits& images : {load_images(), data::load_images(folder_.path())}) {
    const data::Batch batch = images.train.batch(arange(1));
    EXPECT_TRUE(has_values(batch.inputs * 255, {0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}, 1e-6));
    EXPECT_TRUE(has_values(batch.targets, {2}));
    EXPECT_EQ(images.classes.size(), 3U);
  }
  arrays["y_test"] = Tensor::from<std::int8_t>({0, -1});
  EXPECT_TRUE(throws<DataError>(load_images, "negative at index 1"));
  arrays.erase("y_test");
  EXPECT_TRUE(throws<DataError>(load_images, "has no y_test.npy"));
  arrays["x_train"] = astype(pixels, DType::Float32);
  EXPECT_TRUE(throws<DataError>(load_images, "uint8"));
}

}  // namespace
}  // namespace winesap::npy
