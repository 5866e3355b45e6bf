#include "winesap/safetensors.hpp"

#include "support/expectations.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "winesap/error.hpp"

namespace winesap::safetensors {
namespace {

class Safetensors : public ::testing::Test {
 protected:
  static std::string file_of(const std::string& header, const std::string& elements) {
    std::string length(8, '\0');
    length[0] = static_cast<char>(header.size());
    return length + header + elements;
  }
  static std::string entry(const std::string& dtype, const std::string& shape,
                           const std::string& offsets) {
    return R"({"a":{"data_offsets":[)" + offsets + R"(],"dtype":")" + dtype + R"(","shape":[)" +
           shape + "]}}";
  }
  ::testing::AssertionResult refuses(const std::string& bytes, const std::string& words) const {
    return test::throws<DataError>([&] { load(test::write_file(path_, bytes)); }, words);
  }

  DeviceScope scope_{Device("cpu")};
  test::TemporaryDirectory folder_;
  std::string path_ = folder_ / "file.safetensors";
};

TEST_F(Safetensors, EveryDtypeComesBack) {
  const std::vector<std::byte> ones(48, std::byte{1});
  std::map<std::string, Tensor> tensors{{"empty", Tensor::from<float>({}, {0, 3})}};
  for (int code = 0; code <= static_cast<int>(DType::Float64); ++code) {
    const auto dtype = static_cast<DType>(code);
    tensors.emplace(
        to_string(dtype),
        Tensor::from_bytes(std::span(ones).first(6 * size_bytes(dtype)), {2, 3}, dtype));
  }
  save(path_, tensors, {{"note", "gr\u00FCn"}});
  const auto loaded = load(path_);
  ASSERT_EQ(loaded.size(), tensors.size());
  for (const auto& [name, tensor] : tensors) {
    EXPECT_EQ(loaded.at(name).dtype(), tensor.dtype());
    EXPECT_EQ(loaded.at(name).shape(), tensor.shape());
    EXPECT_EQ(loaded.at(name).to_vector<double>(), tensor.to_vector<double>());
  }
  EXPECT_EQ(load_metadata(path_).at("note"), "gr\u00FCn");
}

TEST_F(Safetensors, WritesThePublishedLayout) {
  save(path_, {{"a", Tensor::from<std::int16_t>({1, 258})}});
  EXPECT_EQ(test::file_bytes(path_), file_of(entry("I16", "2", "0,4") + "  ", {1, 0, 2, 1}));
}

TEST_F(Safetensors, EveryCutIsRefused) {
  const std::string whole = file_of(entry("U8", "3", "0,3"), "abc");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(refuses(whole.substr(0, size), "cut off")) << size;
  }
}

TEST_F(Safetensors, DamagedHeadersAreNamed) {
  EXPECT_TRUE(refuses("version https://git-lfs", "not a safetensors file"));
  EXPECT_TRUE(refuses(file_of("{\"a\":", ""), "header"));
  EXPECT_TRUE(refuses(file_of(entry("F8_E4M3", "1", "0,1"), "a"), "F8_E4M3"));
  EXPECT_TRUE(refuses(file_of(entry("F32", "1", "0,1"), "a"), "needs 4"));
  EXPECT_TRUE(refuses(file_of(entry("U8", "-1", "0,1"), "a"), "impossible shape"));
  EXPECT_TRUE(refuses(file_of(entry("U8", "0,4294967296,4294967296", "0,0"), ""), "impossible"));
  EXPECT_TRUE(refuses(file_of(entry("U8", "1", "1,2"), "ab"), "gap"));
  EXPECT_TRUE(refuses(file_of(entry("U8", "1", "0,1"), "ab"), "after its last tensor"));
}

TEST_F(Safetensors, AFailedSaveKeepsTheOldFile) {
  test::write_file(path_, "old");
  EXPECT_TRUE(test::throws<UsageError>([&] { save(path_, {{"\xFF", Tensor::from<float>({1})}}); },
                                       "UTF-8"));
  EXPECT_EQ(test::file_bytes(path_), "old");
}

}  // namespace
}  // namespace winesap::safetensors
