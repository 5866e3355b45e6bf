/// One table in every ordinary way of saving it, and files beyond the stated limits.
#include <algorithm>
#include <filesystem>

#include "data/tables/table_problem.hpp"
#include "formats/json.hpp"
#include "formats/npy.hpp"
#include "formats/zip.hpp"
#include "support/expectations.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

struct Dialect {
  std::string separator = ",";
  std::string ending = "\n";
  std::string title;
  bool decimal_comma = false;
  bool byte_order_mark = false;
  bool quotes_all = false;
  bool has_empty_rows = false;
  bool upper_case = false;
};

std::string save_row(std::vector<std::string> cells, const Dialect& dialect) {
  for (std::string& cell : cells) {
    if (dialect.decimal_comma) std::ranges::replace(cell, '.', ',');
    if (dialect.quotes_all || cell.find(dialect.separator) != std::string::npos)
      cell = '"' + cell + '"';
  }
  return join(cells, dialect.separator) + dialect.ending;
}

std::string save_houses(const Dialect& dialect) {
  std::string content = dialect.byte_order_mark ? "\uFEFF" : "";
  if (!dialect.title.empty()) content += dialect.title + dialect.ending;
  content +=
      save_row({"area", "town", "rooms", dialect.upper_case ? "CO\u00DBT" : "co\u00FBt"}, dialect);
  for (int row = 0; row < 12; ++row) {
    content += save_row({text("{}.25", 50 + 7 * row), row % 3 == 0 ? "York, N; E" : "Leeds",
                         row == 5 ? "" : text("{}", row % 4), text("{}.5", row * row)},
                        dialect);
    if (dialect.has_empty_rows && row % 4 == 0)
      content += dialect.ending + save_row({"", "", "", ""}, dialect);
  }
  return content;
}

std::pair<std::vector<float>, std::vector<double>> numbers_in(const std::string& content) {
  const std::string target = "co\u00FBt";
  const TableProblem problem =
      prepare_table(parse_csv(content, "t.csv", target), target, {}, 0, [](const std::string&) {});
  return {problem.inputs, problem.targets};
}

TEST(CsvVariations, AllGiveTheSameNumbers) {
  const auto expected = numbers_in(save_houses({}));
  ASSERT_EQ(expected.first.size(), 12U * 4);
  for (const std::string separator : {",", ";", "\t", "|"}) {
    for (const char* ending : {"\n", "\r\n", "\r"}) {
      for (const std::string& title : std::vector<std::string>{
               "", "sep=" + separator, "Houses, 2024; all \"sold\"", "Co\u00FBt, by town",
               "Co\u00FBt", join(std::array{"Target", "co\u00FBt", "", ""}, separator)}) {
        for (int flags = 0; flags < 32; ++flags) {
          const auto has = [&](int bit) { return (flags >> bit & 1) != 0; };
          const std::string content =
              save_houses({separator, ending, title, has(0), has(1), has(2), has(3), has(4)});
          ASSERT_NO_THROW(ASSERT_EQ(numbers_in(content), expected) << content) << content;
        }
      }
    }
  }
}

TEST(CsvVariations, NamesMatchInEitherCaseOfOtherAlphabets) {
  const Table table =
      parse_csv("\u0426\u0415\u041D\u0410,\u0394,\u0141\u00D3D\u0179\n1,2,3\n", "t");
  EXPECT_EQ(table.column("\u0446\u0435\u043D\u0430")[0], "1");
  EXPECT_EQ(table.column("\u03B4")[0], "2");
  EXPECT_EQ(table.column("\u0142\u00F3d\u017A")[0], "3");
}

TEST(CsvVariations, WrittenCellsAreNoFormulas) {
  for (const char* cell : {"=1+1", "@SUM(A1)", "+cmd|x", "-A(1)"})
    EXPECT_EQ(quote_csv(cell), text("\"'{}\"", cell));
  for (const char* cell : {"-1", "+", "-ve", "=", "a=b"}) EXPECT_EQ(quote_csv(cell), cell);
  EXPECT_EQ(quote_csv("a;=1"), "\"a;=1\"");
}

TEST(FileLimits, AreNamed) {
  const auto refuses = [](const auto& read, const char* words) {
    return test::throws<DataError>(read, words);
  };
  const auto parse_npy = [](const std::string& header, std::uint64_t claimed_bytes) {
    std::string bytes("\x93NUMPY\2\0", 8);
    append_little_endian(bytes, claimed_bytes, 4);
    npy::parse(bytes + header, "a.npy");
  };
  const std::string deep = text("{{'descr': '|u1', 'fortran_order': False, 'shape': ({})}}",
                                join(std::vector<int>(65, 1)));
  EXPECT_TRUE(refuses([&] { parse_npy(deep, deep.size()); }, "more than 64 axes"));
  EXPECT_TRUE(refuses([&] { parse_npy("", 1U << 30U); }, "beyond the limit of 1"));
  EXPECT_TRUE(refuses([] { Json::parse(std::string(65, '['), "j"); }, "64 levels"));
  EXPECT_EQ(Json::parse("\"\\\"" + std::string(65, '[') + '"', "j").string().size(), 66U);
  EXPECT_TRUE(refuses([] { parse_csv("a,b\n1,2" + std::string(1'000'000, ','), "t.csv"); },
                      "line 2: it has more than 1000000 cells"));

  const test::TemporaryDirectory folder;
  const std::string path = test::write_file(folder / "t.csv", std::string(5000, 'a'));
  std::filesystem::resize_file(path, std::uint64_t{1} << 32U);
  EXPECT_TRUE(refuses([&] { read_csv(path); }, "the limit for such a file"));
}

}  // namespace
}  // namespace winesap::data
