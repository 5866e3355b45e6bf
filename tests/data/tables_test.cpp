/// CSV files as people save them, and their way to a training problem.
#include <cmath>
#include <random>
#include <set>

#include "data/tables/table_problem.hpp"
#include "support/expectations.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

using Strings = std::vector<std::string>;
using test::throws;

/// Such as "a=1/2 b=3/4".
std::string read_back(const std::string& content, const std::string& known_name = {}) {
  return join(parse_csv(content, "t.csv", known_name).columns, " ", [](const Column& column) {
    Strings cells;
    for (std::size_t row = 0; row < column.size(); ++row) cells.emplace_back(column[row]);
    return column.name() + "=" + join(cells, "/");
  });
}

TEST(Csv, ReadsTheDialectsOfSpreadsheets) {
  for (const char* content :
       {"a,b\n1,3\n2,4", "\uFEFFa;b\r\n1;3\r\n2;4\r\n", "a\tb\r1\t3\r2\t4\r", "a|b\n1|3\n2|4\n",
        "Sales report\n\n a , \"b\",\n1,3,\n,,\n2,4,,\n", "a,b\n1,3\na,b\n2,4\n"}) {
    EXPECT_EQ(read_back(content), "a=1/2 b=3/4") << content;
  }
  EXPECT_EQ(read_back("a;b\n1,5;2,5\n"), "a=1,5 b=2,5");
  EXPECT_EQ(read_back("a\n1,5\n2,5\n", "a"), "a=1,5/2,5");
}

TEST(Csv, QuotedCellsComeBack) {
  std::mt19937 generator(1);
  for (int round = 0; round < 200; ++round) {
    std::string cell = "<";
    while (generator() % 6 != 0) cell += ",\"\n;x "[generator() % 6];
    cell += ">";
    const std::string row = quote_csv(cell) + ",1\n";
    EXPECT_EQ(parse_csv("a,b\n" + row + row, "t.csv", "a").columns[0][1], cell);
  }
}

TEST(Csv, MalformedFilesNameTheLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {"a,b\n", "no rows"},
      {"a,b\n1,2\n3", "line 3: 1 cells"},
      {"a,b\n\"x\ny\",2\n1,2\n3,4,5\n", "line 5: 3 cells"},
      {"a,b\n1,2\n3,\"4", "line 3: a quote opens"},
      {"a,b\n1,caf\xE9\n", "line 2: the text is not UTF-8"},
      {{'a', 0, ',', 0}, "UTF-16"},
      {"PK\3\4", "workbook"}};
  for (const auto& entry : cases) {
    EXPECT_TRUE(throws<DataError>([&] { read_back(entry.first); }, entry.second));
  }
}

TEST(Csv, RandomBytesGiveATableOrADataError) {
  std::mt19937 generator(2);
  const std::string_view alphabet = "ya1,,;\"\n\n\r .";
  int tables = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string content;
    while (generator() % 14 != 0) content += alphabet[generator() % alphabet.size()];
    try {
      const Table table = parse_csv(content, "t.csv", "y");
      for (const Column& column : table.columns) EXPECT_EQ(column.size(), table.size());
      ++tables;
    } catch (const DataError& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("t.csv"));
    }
  }
  EXPECT_GT(tables, 100);
}

TEST(Cells, HoldNumbersAsPeopleWriteThem) {
  const std::vector<std::pair<const char*, double>> cases{
      {"-1.5e3", -1500}, {".5", 0.5}, {"+2", 2},        {"1,234.5", 1234.5}, {"$1,000", 1000},
      {"(12)", -12},     {"-$3", -3}, {"12.5%", 0.125}, {"1'000", 1000},     {"\u22124", -4}};
  for (const auto& [cell, value] : cases) EXPECT_EQ(parse_cell(cell, '.'), value) << cell;
  EXPECT_EQ(parse_cell("1.234,5 \u20AC", ','), 1234.5);
  for (const char* cell : {"", "1,23", "1.2.3", "0x10", "inf", "1e999", "2024-01-02", "12 kg"}) {
    EXPECT_FALSE(parse_cell(cell, '.')) << cell;
  }
}

TEST(Cells, AnAmbiguousMarkIsSettledByOtherCellsOrRefused) {
  const auto first_value = [](const std::string& content) {
    const Table table = parse_csv(content, "t.csv");
    return NumberReader(table).read(table.columns[0]).values[0];
  };
  EXPECT_EQ(first_value("a;b\n1,234;0,5\n"), 1.234);
  EXPECT_EQ(first_value("a;b\n1,234;0.5\n"), 1234);
  EXPECT_EQ(first_value("a,b\n1.234,5\n"), 1.234);
  EXPECT_TRUE(throws<DataError>([&] { first_value("a;b\n1,234;5\n"); }, "thousands mark"));
}

class Problems : public ::testing::Test {
 protected:
  /// 50 rows, with the target in the column "y".
  TableProblem prepare(const std::string& header, const std::function<std::string(int)>& row,
                       std::optional<Task> task = {}, std::uint64_t seed = 0) {
    std::string content = header + "\n";
    for (int i = 0; i < 50; ++i) content += row(i) + "\n";
    return prepare_table(parse_csv(content, "t.csv", "y"), "y", task, seed, warn_);
  }
  bool warned(const std::string& words) const {
    return join(warnings_).find(words) != std::string::npos;
  }

  Strings warnings_;
  Warn warn_ = [this](const std::string& message) { warnings_.push_back(message); };
};

TEST_F(Problems, TheSplitIsSeededAndCoversEachRowOnce) {
  const auto row = [](int i) { return text("{},{}.5", i % 7, i); };
  const TableProblem problem = prepare("x,y", row);
  EXPECT_EQ(problem.test_rows.size(), 10U);
  std::multiset<std::size_t> rows;
  for (const RowList& part : {problem.train_rows, problem.validation_rows, problem.test_rows}) {
    rows.insert(part.begin(), part.end());
  }
  EXPECT_EQ(rows.size(), 50U);
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), 50U);
  EXPECT_EQ(problem.test_rows, prepare("x,y", row).test_rows);
  EXPECT_NE(problem.test_rows, prepare("x,y", row, {}, 1).test_rows);
}

TEST_F(Problems, OnlyTheTrainingRowsSetTheScales) {
  const TableProblem problem =
      prepare("x,flat,y", [](int i) { return text("{}.5,7,{}", i * i, 1000 * i); });
  double sum = 0;
  double squares = 0;
  for (const std::size_t row : problem.train_rows) {
    sum += problem.inputs[2 * row] + problem.targets[row];
    squares += std::pow(problem.inputs[2 * row], 2) + std::pow(problem.targets[row], 2);
    EXPECT_EQ(problem.inputs[2 * row + 1], 0);
  }
  EXPECT_NEAR(sum, 0, 1e-4);
  EXPECT_NEAR(squares / static_cast<double>(problem.train_rows.size()), 2, 1e-4);
  EXPECT_NEAR(problem.target.scaling.restore(problem.targets[3]), 3000, 1e-6);
}

TEST_F(Problems, TheTargetDecidesTheTask) {
  const auto codes = [](int i) { return text("1,{}", i % 3 == 0 ? "10" : i % 2 ? "2" : "2.0"); };
  EXPECT_EQ(prepare("x,y", codes).target.classes, (Strings{"2", "10"}));
  EXPECT_EQ(prepare("x,y", codes, Task::Regress).target.task(), Task::Regress);
  EXPECT_EQ(prepare("x,y", [](int i) { return i % 2 ? "1,yes" : "1,no"; }).target.classes,
            (Strings{"no", "yes"}));
  EXPECT_EQ(prepare("x,y", [](int i) { return text("1,{}", i); }).target.task(), Task::Regress);
}

TEST_F(Problems, IdsAreLeftOutWithAWarning) {
  const TableProblem problem = prepare(",user_id,name,rank,x,y", [](int i) {
    return text("{0},{1},user{0},{0},{2},{2}", i, 7 * i, i % 2);
  });
  EXPECT_EQ(join(problem.encoding.features, " ", [](const Feature& kept) { return kept.name; }),
            "rank x");
  for (const char* words : {"column 1 has no name", "\"user_id\" looks like an ID",
                            "\"name\" looks like an ID", "\"rank\" counts up"}) {
    EXPECT_TRUE(warned(words)) << words;
  }
}

TEST_F(Problems, NewRowsAreEncodedByName) {
  const TableProblem problem =
      prepare("x,kind,y", [](int i) { return i % 5 ? "1,common,0" : "1,rare,1"; });
  const Table later = parse_csv("KIND,other,x\nrare,?,3\nnew,?,NA\n", "new.csv");
  EXPECT_EQ(encode(later, problem.encoding, warn_), (std::vector<float>{2, 0, 1, 0, 0, 0}));
  EXPECT_TRUE(warned("new.csv, line 3, column \"KIND\""));
  EXPECT_TRUE(warned("missing number"));
  EXPECT_TRUE(throws<DataError>(
      [&] { encode(parse_csv("kind,z\nrare,1\n", "new.csv"), problem.encoding, warn_); },
      "no column \"x\""));
}

TEST_F(Problems, BadCellsAreNamed) {
  const auto refuses = [&](const std::function<std::string(int)>& row, const std::string& words) {
    return throws<DataError>([&] { prepare("x,y", row); }, words);
  };
  EXPECT_TRUE(refuses([](int i) { return text("{}{},{}", i, i == 4 ? "o" : ".5", i); },
                      "line 6, column \"x\": \"4o\""));
  EXPECT_TRUE(refuses([](int i) { return text("1,{}{}", i, i == 4 ? "o" : ""); }, "column \"y\""));
  EXPECT_TRUE(refuses([](int i) { return text("{}.5,same", i); }, "nothing to learn"));
  EXPECT_TRUE(refuses([](int i) { return i < 3 ? "1,2" : "1,"; }, "3 rows with a value"));
  EXPECT_EQ(
      prepare("x,y", [](int i) { return i < 25 ? text("1,{}", i) : "1,NA"; }).test_rows.size(), 5U);
  EXPECT_TRUE(warned("without a target"));
}

}  // namespace
}  // namespace winesap::data
