/// What `train --out` may replace, and when it does.
#include <csignal>
#include <map>

#include "cli/program.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "train/checkpoint_file.hpp"

namespace winesap::test {
namespace {

class OutFolder : public Program {
 protected:
  void SetUp() override {
    write("a.csv", table(1));
    write("b.csv", table(-2));
  }

  static std::string table(int slope) {
    std::string content = "x,y\n";
    for (int row = 0; row < 60; ++row) content += text("{}.5,{}.25\n", row, row * slope);
    return content;
  }

  std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> files;
    for (const std::string& name : names_) files[name] = read(name);
    return files;
  }

  const std::vector<std::string> names_{"m/model.json", "m/model.safetensors", "m/metrics.csv",
                                        "m/curve.svg", "m/checkpoint.safetensors"};
  const std::string train_ = "train --model mlp --hidden 4 --device cpu --target y --out m ";
};

TEST_F(OutFolder, AFinishedModelGoesOnlyWithOverwrite) {
  output_of(train_ + "--data a.csv --steps 2");
  const auto before = contents();
  EXPECT_TRUE(refuses(train_ + "--data b.csv --steps 2", "--overwrite"));
  EXPECT_TRUE(refuses(train_ + "--data b.csv --steps 3 --resume", "another run"));
  EXPECT_TRUE(contents() == before);

  write("m/notes.txt", "mine");
  output_of(train_ + "--data b.csv --steps 2 --overwrite");
  for (const auto& [name, bytes] : contents()) EXPECT_TRUE(bytes != before.at(name)) << name;
  EXPECT_EQ(read("m/notes.txt"), "mine");
  EXPECT_TRUE(contains(run(train_ + "--data b.csv --steps 3 --resume").errors, "at step 2"));
}

TEST_F(OutFolder, AnotherProgramsFileGoesOnlyWithOverwrite) {
  for (const std::string& name : names_) {
    write(name, "mine");
    EXPECT_TRUE(refuses(train_ + "--data a.csv --steps 1", name));
    EXPECT_EQ(read(name), "mine");
    write(name, "");
  }
  write("m/metrics.csv", "mine");
  output_of(train_ + "--data a.csv --steps 1 --overwrite");
  EXPECT_TRUE(contains(read("m/metrics.csv"), "epoch"));
}

TEST_F(OutFolder, TheInputIsNeverReplaced) {
  write("m/metrics.csv", table(1));
  for (const char* leave : {"", "--overwrite", "--resume"})
    EXPECT_TRUE(refuses(train_ + "--data m/../m/metrics.csv --steps 1 " + leave, "--data"));
  EXPECT_EQ(read("m/metrics.csv"), table(1));
  EXPECT_TRUE(refuses(train_ + "--data a.csv --steps 1 --overwrite --profile a.csv", "a.csv"));
  EXPECT_EQ(read("a.csv"), table(1));
}

TEST_F(OutFolder, NothingOldGoesUntilTheNewModelIsWhole) {
  output_of(train_ + "--data a.csv --steps 2");
  const auto before = contents();
  const Outcome stopped = signal_after(
      train_ + "--data b.csv --steps 2000000000 --overwrite --checkpoint-every 0",
      "until [ -e m/checkpoint.new.safetensors ] || ! kill -0 $!; do sleep 0.02; done", "KILL");
  EXPECT_EQ(stopped.code, 128 + SIGKILL);
  EXPECT_TRUE(contents() == before);

  const TemporaryDirectory copy;
  const std::string path = write_file(copy / "run", read("m/checkpoint.new.safetensors"));
  const std::int64_t steps = train::read_checkpoint_header(path).place.now.steps;
  const Outcome resumed = run(train_ + text("--data b.csv --resume --steps {}", steps + 1));
  EXPECT_TRUE(contains(resumed.errors, text("Resuming at step {},", steps)));
  for (const auto& [name, bytes] : contents()) EXPECT_TRUE(bytes != before.at(name)) << name;
  EXPECT_FALSE(exists("m/checkpoint.new.safetensors"));
}

}  // namespace
}  // namespace winesap::test
