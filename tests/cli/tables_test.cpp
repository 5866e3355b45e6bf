/// `train` and `predict` on CSV files.
#include <cmath>
#include <random>

#include "cli/program.hpp"
#include "support/devices.hpp"
#include "support/text.hpp"

namespace winesap::test {
namespace {

using data::Json;

class OnTables : public Program {
 protected:
  double draw() { return static_cast<double>(generator_() % 2001) / 1000 - 1; }

  void write_houses() {
    std::string content = "id,area,town,price\n";
    for (int i = 0; i < 200; ++i) {
      const double area = 100 + 50 * draw();
      content += text("{},{:.2f},{},{:.0f}\n", i, area, i % 2 == 0 ? "Leeds" : "\"York, N\"",
                      2000 * area + 50000 * (i % 2) + 1000 * draw());
    }
    write("houses.csv", content);
  }

 private:
  std::mt19937 generator_{1};
};

TEST_F(OnTables, ARegressionPredictsOnTheOriginalScale) {
  write_houses();
  write("new.csv", "town;area\nLeeds;80,5\nYork, N;120\n");
  for (const std::string& device : device_ids()) {
    const Outcome outcome =
        run("train --model mlp --hidden 16 --lr 0.01 --steps 150 --data houses.csv --target price "
            "--out m --overwrite --json --device " +
            device);
    ASSERT_EQ(outcome.code, 0) << outcome.errors;
    EXPECT_TRUE(contains(outcome.errors, "\"id\" looks like an ID"));
    EXPECT_TRUE(contains(outcome.errors, "guessing the mean"));
    const Json result = Json::parse(outcome.output, "train");
    EXPECT_EQ(result.at("steps").integer(), 150);
    EXPECT_NEAR(std::sqrt(result.at("baseline_mse").number()), 63000, 15000);
    EXPECT_LT(std::sqrt(result.at("test_mse").number()), 4000);
    EXPECT_GT(std::sqrt(result.at("test_mse").number()), 300);

    const auto rows = lines_of(output_of("predict m --data new.csv --device " + device));
    ASSERT_EQ(rows.size(), 3U);
    EXPECT_EQ(rows[0], "prediction");
    EXPECT_NEAR(std::stod(rows[1]), 161000, 6000);
    EXPECT_NEAR(std::stod(rows[2]), 290000, 6000);
  }
}

TEST_F(OnTables, TheDefaultsLearnWhatNoLineSeparates) {
  std::string content = "x,y,side\n";
  for (int i = 0; i < 300; ++i) {
    const double x = draw();
    const double y = draw();
    content += text("{},{},{}\n", x, y, x * y > 0 ? "same" : "\"not, so\"");
  }
  write("t.csv", content);
  const Json result = json_of("train --model mlp --data t.csv --target side --out m");
  EXPECT_GT(result.at("test_accuracy").number(), 0.9);
  EXPECT_LT(result.at("baseline_accuracy").number(), 0.65);

  write("new.csv", "x,y\n0.5,0.5\n0.5,-0.5\n");
  const auto rows = lines_of(output_of("predict m --data new.csv"));
  EXPECT_EQ(rows.at(0), "label,\"probability_not, so\",probability_same");
  EXPECT_TRUE(rows.at(1).starts_with("same,"));
  EXPECT_TRUE(rows.at(2).starts_with("\"not, so\","));
}

TEST_F(OnTables, MistakesAreNamed) {
  write_houses();
  const std::string train = "train --model mlp --steps 1 --data houses.csv ";
  EXPECT_TRUE(refuses(train, "needs --target"));
  EXPECT_TRUE(refuses(train + "--target cost", "\"town\", \"price\""));
  EXPECT_TRUE(refuses(train + "--target town --task regress", "\"Leeds\" is not a finite number"));
  EXPECT_TRUE(refuses("train --model cnn --data houses.csv --target price", "use --model mlp"));

  output_of(train + "--target price --out m");
  write("new.csv", "area,city\n1,Leeds\n");
  EXPECT_TRUE(refuses("predict m --data new.csv", "no column \"town\""));
  write("new.csv", "area,town\nlarge,Leeds\n");
  EXPECT_TRUE(refuses("predict m --data new.csv", "line 2, column \"area\""));
  EXPECT_TRUE(refuses("predict m --data m", "must be a CSV file"));

  write("houses.csv", read("houses.csv") + "200,7");
  EXPECT_TRUE(refuses(train + "--target price", "line 202"));
}

}  // namespace
}  // namespace winesap::test
