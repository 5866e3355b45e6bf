/// Runs of `train` that are killed, stopped, or short of disk or memory, and then resumed.
#include <csignal>
#include <filesystem>
#include <random>

#include "cli/program.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace winesap::test {
namespace {

constexpr const char* kUntilCheckpoint =
    "until [ -e m/checkpoint.safetensors ] || ! kill -0 $!; do sleep 0.02; done";

class Resuming : public Program {
 protected:
  void SetUp() override {
    for (const auto& [split, count] : {std::pair{"train", 100U}, {"t10k", 20U}}) {
      std::string pixels(count * 64, '\0');
      std::string labels(count, '\0');
      for (char& pixel : pixels) pixel = static_cast<char>(generator_());
      for (char& label : labels) label = static_cast<char>(generator_() % 3);
      write(text("idx/{}-images-idx3-ubyte", split), idx_bytes({count, 8, 8}, pixels));
      write(text("idx/{}-labels-idx1-ubyte", split), idx_bytes({count}, labels));
    }
  }

  /// Kills the run at random moments until it has ended, and gives the count of resumes.
  int finish_despite_kills(const std::string& command) {
    int resumes = 0;
    for (int round = 0;; ++round) {
      const std::string pause = text("sleep {:.3f}", 1e-3 * (generator_() % 40 + 4 * round));
      const Outcome outcome =
          signal_after(command + " --out m --resume --checkpoint-every 0.003", pause, "KILL");
      if (contains(outcome.errors, "Resuming at step")) ++resumes;
      if (outcome.code == 128 + SIGKILL) continue;
      EXPECT_EQ(outcome.code, 0) << outcome.errors;
      return resumes;
    }
  }

  bool has_same_model(const std::string& folder) const {
    return read("m/model.safetensors") == read(folder + "/model.safetensors") &&
           read("m/model.json") == read(folder + "/model.json");
  }

  const std::string train_ = "train --model mlp --hidden 8 --data idx --augment crop,flip ";
  std::mt19937 generator_{5};
};

TEST_F(Resuming, KillsChangeNoBitOfARunOnImages) {
  output_of(train_ + "--epochs 600 --out whole");
  EXPECT_GT(finish_despite_kills(train_ + "--epochs 600"), 0);
  EXPECT_TRUE(has_same_model("whole"));
}

TEST_F(Resuming, KillsChangeNoBitOfATableThatStopsByItself) {
  std::string content = "x,y,z\n";
  for (int row = 0; row < 90; ++row) {
    const int x = static_cast<int>(generator_() % 100);
    content += text("{}.5,{},{}.5\n", x, row % 7, x * x + generator_() % 999);
  }
  write("t.csv", content);
  const std::string command = "train --model mlp --hidden 8 --lr 0.03 --data t.csv --target z";
  output_of(command + " --out whole");
  EXPECT_GT(finish_despite_kills(command), 0);
  EXPECT_TRUE(has_same_model("whole"));
}

TEST_F(Resuming, FaultsOfTheDeviceChangeNoBit) {
  std::vector<std::pair<std::string, std::string>> faulty;
  for (const std::string& device : device_ids()) {
    if (device.starts_with("vulkan")) faulty.emplace_back(device, "WINESAP_VULKAN_LOST_AT=150");
  }
  const std::string on_double = text("WINESAP_BUILD_DIR='{}' '{}/tests/metal_double/run' m1",
                                     build_directory(), source_directory());
  if (std::filesystem::exists(build_directory() + "/tests/metal_double/libmetal_double.so"))
    faulty.emplace_back("metal:0", "WINESAP_METAL_FAULTS=killed=150");

  for (const auto& [device, fault] : faulty) {
    const std::string prefix = device == "metal:0" ? on_double : "";
    const std::string command =
        text("train --model mlp --hidden 8 --data idx --batch 20 --steps 150 --device {} ", device);
    ASSERT_EQ(run(command + "--out whole --overwrite", prefix).code, 0);
    const Outcome outcome =
        run(command + "--out m --overwrite --checkpoint-every 0", fault + " " + prefix);
    EXPECT_EQ(outcome.code, 0) << outcome.errors;
    EXPECT_TRUE(contains(outcome.errors, "in shorter submissions from the last checkpoint"));
    EXPECT_TRUE(has_same_model("whole")) << device;
  }
}

TEST_F(Resuming, AFinishedRunGoesOnFromWithinItsLastEpoch) {
  output_of(train_ + "--steps 11 --out whole");
  output_of(train_ + "--steps 6 --out m");
  for (const char* words : {"Resuming at step 6, in epoch 2", "Resuming at step 11"}) {
    EXPECT_TRUE(contains(run(train_ + "--steps 11 --out m --resume").errors, words));
    EXPECT_TRUE(has_same_model("whole"));
  }
}

TEST_F(Resuming, SignalsLeaveACheckpointThatAForgetfulRunKeeps) {
  const std::string endless = train_ + "--steps 2000000000 --out m --resume";
  EXPECT_EQ(signal_after(endless, kUntilCheckpoint, "INT").code, 128 + SIGINT);
  const std::string at_interrupt = read("m/checkpoint.safetensors");

  const Outcome ended = signal_after(
      endless, "until grep -q '^epoch' .errors || ! kill -0 $!; do sleep 0.02; done", "TERM");
  EXPECT_EQ(ended.code, 128 + SIGTERM);
  const std::string at_end = read("m/checkpoint.safetensors");
  EXPECT_TRUE(at_end != at_interrupt);
  EXPECT_TRUE(contains(ended.errors, "the last good checkpoint is m/checkpoint.safetensors"));

  EXPECT_TRUE(contains(run(train_ + "--steps 2 --out m").errors, "it has no --resume"));
  EXPECT_TRUE(read("m/checkpoint.safetensors.old") == at_end);
}

TEST_F(Resuming, AFullDiskLeavesTheLastCheckpointWhole) {
  output_of(train_ + "--steps 3 --out m");
  const std::string before = read("m/checkpoint.safetensors");
  const Outcome outcome =
      run(train_ + "--steps 5 --out m --resume", "sh -c 'ulimit -f 3; exec \"$0\" \"$@\"'");
  EXPECT_TRUE(contains(outcome.errors, "cannot write m/checkpoint.safetensors"));
  EXPECT_TRUE(contains(outcome.errors, "from step 3"));
  EXPECT_TRUE(read("m/checkpoint.safetensors") == before);
}

TEST_F(Resuming, ANaNLossNamesTheCheckpointFromWhichALowerRateGoesOn) {
  output_of(train_ + "--steps 3 --out m");
  const Outcome diverged = run(train_ + "--steps 9 --lr 1e30 --out m --resume");
  EXPECT_EQ(diverged.code, 1);
  EXPECT_TRUE(contains(diverged.errors, "the validation loss became NaN at step 4"));
  EXPECT_TRUE(contains(diverged.errors, "m/checkpoint.safetensors, from step 3"));
  EXPECT_EQ(json_of(train_ + "--steps 9 --lr 1e-4 --out m --resume").at("steps").integer(), 9);
}

TEST_F(Resuming, ARunOverBudgetIsRefusedWithABatchThatThenFits) {
  const std::string command =
      "train --model mlp --hidden 600 --data idx --steps 2 --gentle "
      "--memory-limit 700KiB --batch ";
  const Outcome refused = run(command + "100");
  EXPECT_EQ(refused.code, 1);
  const std::string advice = "the largest batch that fits is ";
  ASSERT_TRUE(contains(refused.errors, advice));
  const int largest = std::stoi(refused.errors.substr(refused.errors.find(advice) + advice.size()));
  EXPECT_LE(json_of(command + std::to_string(largest)).at("peak_bytes").integer(), 700 << 10);
  EXPECT_EQ(run(command + std::to_string(largest + 1)).code, 1);

  const Outcome hopeless = run("bench dense10k", "WINESAP_MEMORY_LIMIT=1GiB");
  EXPECT_TRUE(contains(hopeless.errors, "GiB in weights and optimizer state"));
  EXPECT_TRUE(contains(hopeless.errors, "no batch is small enough"));
  EXPECT_TRUE(refuses("bench mlp --memory-limit lots", "--memory-limit takes a size"));
}

#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(Resuming, TheAdviceOnMemoryKnowsOfUlimit) {
  const Outcome outcome = run("train --model mlp --hidden 20000,20000 --data idx --device cpu",
                              "WINESAP_THREADS=2 sh -c 'ulimit -v 1000000; exec \"$0\" \"$@\"'");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_TRUE(contains(outcome.errors, "raise the limit of ulimit"));
  EXPECT_FALSE(contains(outcome.errors, "largest batch that fits"));
}
#endif

TEST_F(Resuming, AnyChangedByteOfLargeDataIsNoticed) {
  constexpr unsigned kCount = 40'000;
  write("idx/train-labels-idx1-ubyte", idx_bytes({kCount}, std::string(kCount - 1, '\0') + '\2'));
  const auto write_images = [&](std::size_t changed) {
    std::string pixels(std::size_t{kCount} * 64, '\0');
    pixels[changed] = 1;
    write("idx/train-images-idx3-ubyte", idx_bytes({kCount, 8, 8}, pixels));
  };
  write_images(100'000);
  output_of(train_ + "--steps 2 --out m");
  write_images(100'001);
  EXPECT_TRUE(refuses(train_ + "--steps 3 --out m --resume", "training data was"));
}

TEST_F(Resuming, AnotherRunOrADamagedFileIsRefused) {
  EXPECT_TRUE(refuses(train_ + "--resume", "--out"));
  output_of(train_ + "--steps 3 --out m");
  const std::string resume = train_ + "--out m --resume ";
  EXPECT_TRUE(refuses(resume + "--seed 1", "seed was 0 and is now 1"));
  EXPECT_TRUE(refuses(resume + "--batch 8", "batch size was 32"));
  EXPECT_TRUE(refuses(resume + "--steps 2", "make it longer"));

  const std::string whole = read("m/checkpoint.safetensors");
  const auto refuses_with = [&](const std::string& part, const std::string& replacement,
                                const std::string& words) {
    std::string changed = whole;
    write("m/checkpoint.safetensors", changed.replace(whole.rfind(part), part.size(), replacement));
    return refuses(resume, words);
  };
  EXPECT_TRUE(refuses_with(whole.substr(whole.size() - 4), "flip", "checksum"));
  EXPECT_TRUE(refuses_with(whole.substr(whole.size() - 4), "", "cut off"));
  EXPECT_TRUE(refuses_with(R"("version":"1")", R"("version":"2")", "version 2"));

  write("m/checkpoint.safetensors", whole);
  std::string images = read("idx/train-images-idx3-ubyte");
  images.back() ^= 1;
  write("idx/train-images-idx3-ubyte", images);
  EXPECT_TRUE(refuses(resume, "training data was"));
}

}  // namespace
}  // namespace winesap::test
