/// `train --model gpt` and `generate`.
#include "cli/program.hpp"

#include "support/unicode.hpp"

namespace winesap::test {
namespace {

class OnText : public Program {
 protected:
  void SetUp() override {
    std::string lines;
    for (int i = 0; i < 100; ++i) lines += "the café is open.\n";
    write("text", lines);
  }

  const std::string train_ = "train --model gpt --hidden 16,2,1 --context 8 --out m --overwrite ";
};

TEST_F(OnText, AGptLearnsItsTextAndWritesPastItsContext) {
  const data::Json result = json_of(train_ + "--data text --steps 150 --lr 0.02");
  EXPECT_EQ(result.at("steps").integer(), 150);
  EXPECT_GT(result.at("test_accuracy").number(), 0.9);
  EXPECT_EQ(output_of("generate m --prompt 'the caf' --length 31 --temperature 0"),
            "the café is open.\nthe café is open.\n\n");
  EXPECT_EQ(
      json_of("generate m --length 8 --top-k 1 --temperature 9").at("text").string().substr(0, 7),
      "the caf");
  EXPECT_TRUE(refuses("predict m --data text", "use generate"));
}

TEST_F(OnText, AnUntrainedModelWritesValidTextThatItsSeedDecides) {
  output_of(train_ + "--data text --steps 1");
  const std::string written = output_of("generate m --length 500");
  EXPECT_EQ(written.size(), 501U);
  EXPECT_TRUE(data::is_utf8(written));
  EXPECT_EQ(written.find('\033'), std::string::npos);
  EXPECT_EQ(output_of("generate m --length 500"), written);
  EXPECT_NE(output_of("generate m --length 500 --seed 1"), written);
}

TEST_F(OnText, AnyFileWillDoUnlessItIsTiny) {
  write("latin1", std::string(40, '\xE9'));
  EXPECT_TRUE(contains(run(train_ + "--data latin1 --lr 0.05").errors, "the model sees 3"));
  EXPECT_EQ(output_of("generate m --prompt '\xE9' --length 2 --temperature 0"), "\xE9\xE9\xE9\n");
  write("empty", "");
  EXPECT_TRUE(refuses(train_ + "--data empty", "at least 20"));
  EXPECT_TRUE(refuses(train_ + "--data missing", "missing does not exist"));
  EXPECT_TRUE(refuses(train_ + "--data .", "one text file"));
  EXPECT_TRUE(refuses("train --model gpt --data text --hidden 16,3,1", "heads"));
}

}  // namespace
}  // namespace winesap::test
