/// `train` and `predict` on images.
#include <random>

#include "cli/program.hpp"
#include "data/download.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/requirements.hpp"
#include "support/text.hpp"
#include "winesap/tensor.hpp"

namespace winesap::test {
namespace {

using data::Json;

class OnImages : public Program {
 protected:
  /// Noise, in which the third that `label` names is bright.
  std::string picture(int label, int pixels) {
    std::string bytes;
    for (int i = 0; i < pixels; ++i) {
      bytes += static_cast<char>(generator_() % 60 + (3 * i / pixels == label ? 190 : 0));
    }
    return bytes;
  }

  void write_idx_folder(std::uint32_t side) {
    for (const auto& [split, count] : {std::pair{"train", 24U}, {"t10k", 6U}}) {
      std::string pixels;
      std::string labels;
      for (std::uint32_t i = 0; i < count; ++i) {
        labels += static_cast<char>(i % 3);
        pixels += picture(labels.back(), static_cast<int>(side * side));
      }
      write(text("idx/{}-images-idx3-ubyte", split), idx_bytes({count, side, side}, pixels));
      write(text("idx/{}-labels-idx1-ubyte", split), idx_bytes({count}, labels));
    }
  }

  /// Of mixed sizes and formats, each class in its own colour.
  void write_photos(int count) {
    for (const auto& [name, channel] : {std::pair{"red, dark", 0}, {"blue", 2}}) {
      write(text("photos/{}/._0.jpg", name), "a resource fork");
      for (int i = 0; i < count; ++i) {
        const int width = 5 + 7 * i;
        std::string pixels;
        for (int place = 0; place < width * 20 * 3; ++place)
          pixels += static_cast<char>(generator_() % 60 + (place % 3 == channel ? 150 : 0));
        write(text("photos/{}/{}.{}", name, i, i % 2 == 0 ? "jpg" : "png"),
              i % 2 == 0 ? jpeg_bytes(width, pixels) : png_bytes(width, 3, pixels));
      }
    }
    write("photos/.DS_Store", "Finder's");
  }

 private:
  std::mt19937 generator_{1};
};

TEST_F(OnImages, CnnLearnsOnEachDeviceAndPredictsOnTheCpu) {
  write_idx_folder(18);
  for (const std::string& device : device_ids()) {
    const Json result = json_of(
        "train --model cnn --data idx --batch 6 --epochs 6 --out m --overwrite --device " + device);
    EXPECT_EQ(result.at("device").string(), device);
    EXPECT_EQ(result.at("steps").integer(), 24);
    EXPECT_EQ(result.at("test_accuracy").number(), 1);
    EXPECT_LT(result.at("loss").number(), 0.7);
    EXPECT_GT(result.at("seconds").number(), 0);
    EXPECT_GT(result.at("peak_bytes").integer(), 0);

    const auto rows = lines_of(output_of("predict m --data idx/t10k-images-idx3-ubyte"));
    ASSERT_EQ(rows.size(), 7U);
    EXPECT_EQ(rows[0], "label,probability_0,probability_1,probability_2");
    for (std::size_t i = 0; i < 6; ++i) EXPECT_EQ(rows[i + 1].substr(0, 2), text("{},", i % 3));
  }
}

TEST_F(OnImages, TheFolderHoldsTheModelTheMetricsAndTheCurve) {
  write_idx_folder(4);
  const Outcome outcome = run("train --model mlp --data idx --epochs 3 --out deep/m");
  EXPECT_TRUE(contains(outcome.output, "Test accuracy"));
  EXPECT_TRUE(contains(outcome.errors, "epoch 3"));
  EXPECT_EQ(outcome.errors.find_first_of("\r\033"), std::string::npos);

  const Json description = Json::parse(read("deep/m/model.json"), "model.json");
  EXPECT_EQ(description.at("version").integer(), 1);
  EXPECT_EQ(description.at("architecture").at("input_shape").integers(), (Shape{1, 4, 4}));
  EXPECT_TRUE(contains(read("deep/m/model.safetensors"), "\"1.weight\""));
  const auto metrics = lines_of(read("deep/m/metrics.csv"));
  ASSERT_EQ(metrics.size(), 4U);
  EXPECT_TRUE(contains(metrics[0], "test_accuracy"));
  EXPECT_TRUE(contains(read("deep/m/curve.svg"), "</svg>"));
}

TEST_F(OnImages, OneSeedGivesTheSameBytes) {
  write_idx_folder(4);
  const auto weights = [&](const std::string& options) {
    output_of("train --model mlp --data idx --steps 7 --batch 5 --out m --overwrite " + options);
    return read("m/model.safetensors");
  };
  for (const std::string& device : device_ids()) {
    EXPECT_TRUE(weights("--seed 1 --device " + device) == weights("--seed 1 --device " + device));
  }
  EXPECT_FALSE(weights("--seed 1") == weights("--seed 2"));
}

TEST_F(OnImages, CifarClassesKeepTheirNames) {
  std::string records;
  for (int i = 0; i < 6; ++i) records += static_cast<char>(i % 3) + picture(i % 3, 3072);
  for (int i = 1; i <= 5; ++i) write(text("cifar/data_batch_{}.bin", i), records);
  write("cifar/test_batch.bin", records);
  write("cifar/batches.meta.txt", "red\ngreen\nblue\n");
  output_of("train --model mlp --hidden 16 --data cifar --batch 6 --out m");
  const Json green = json_of("predict m --data cifar").items().at(1);
  EXPECT_EQ(green.at("label").string(), "green");
  double total = 0;
  for (const auto& member : green.at("probabilities").members()) total += member.second.number();
  EXPECT_NEAR(total, 1, 1e-5);

  write_idx_folder(4);
  EXPECT_TRUE(refuses("predict m --data idx", "trained on [3, 32, 32]"));
  EXPECT_TRUE(refuses("predict m --data t.csv", "trained on images"));
}

TEST_F(OnImages, PhotosTrainAndArePredictedByName) {
  write_photos(5);
  const Outcome outcome =
      run("train --model cnn --data photos --image-size 18 --augment crop --epochs 15 --out m "
          "--profile trace.json");
  EXPECT_TRUE(contains(outcome.output, "Test accuracy 1.0000"));
  EXPECT_TRUE(contains(outcome.errors, "8 images of 2 classes with a random crop, and 2 to test"));
  EXPECT_TRUE(contains(outcome.errors, "GFLOP/s"));
  EXPECT_TRUE(contains(read("trace.json"), "traceEvents"));

  const auto rows = lines_of(output_of("predict m --data photos"));
  ASSERT_EQ(rows.size(), 11U);
  EXPECT_EQ(rows[0], "file,label,probability_blue,\"probability_red, dark\"");
  EXPECT_TRUE(contains(rows[1], "photos/blue/0.jpg,blue,"));
  const Json one = json_of("predict m --data 'photos/red, dark/3.png'").items().at(0);
  EXPECT_EQ(one.at("label").string(), "red, dark");
  EXPECT_EQ(one.at("file").string(), "photos/red, dark/3.png");

  EXPECT_TRUE(refuses("predict m --data photos/.DS_Store", "not a JPEG or PNG"));
  EXPECT_TRUE(refuses("train --model cnn --data photos/blue", "two or more classes"));
  EXPECT_TRUE(refuses("train --model cnn --data photos/blue/0.jpg", "one photo"));
  EXPECT_TRUE(refuses("generate m", "trained on images"));
}

TEST_F(OnImages, AModelOfGreyImagesTakesPhotos) {
  write_idx_folder(6);
  output_of("train --model mlp --data idx --batch 6 --epochs 10 --out m");
  write("bottom.png", png_bytes(30, 3, picture(2, 30 * 30 * 3)));
  EXPECT_TRUE(contains(output_of("predict m --data bottom.png"), "bottom.png,2,"));
}

TEST_F(OnImages, SixteenBitsTrainAsFloat32Does) {
  write_idx_folder(4);
  const auto loss = [&](const std::string& precision) {
    return json_of("train --model mlp --data idx --batch 6 --precision " + precision)
        .at("loss")
        .number();
  };
  const double exact = loss("f32");
  for (const char* precision : {"bf16", "f16"}) {
    const double narrow = loss(precision);
    EXPECT_NE(narrow, exact) << precision;
    EXPECT_NEAR(narrow, exact, 0.05 * exact) << precision;
  }
}

TEST_F(OnImages, Resnet18IsSavedWithItsRunningStatistics) {
  write_photos(3);
  const Json result =
      json_of("train --model resnet18 --data photos --image-size 4 --steps 3 --out m");
  EXPECT_EQ(result.at("steps").integer(), 3);
  EXPECT_TRUE(contains(read("m/model.json"), "\"flip\""));
  // In training mode, a photo's answer would depend on the others in its batch.
  const auto blue = [&](const std::string& data) {
    return json_of("predict m --data " + data)
        .items()
        .at(0)
        .at("probabilities")
        .at("blue")
        .number();
  };
  EXPECT_NEAR(blue("photos"), blue("photos/blue/0.jpg"), 1e-4);
}

TEST_F(OnImages, FashionMnistIsFoundByName) {
  WINESAP_REQUIRE(data::find_downloaded(data::fashion_mnist_source()), "Fashion-MNIST");
  const Json result = json_of("train --model mlp --hidden 32 --data fashion-mnist --steps 200");
  EXPECT_GT(result.at("test_accuracy").number(), 0.65);
}

TEST_F(OnImages, AFailedRunKeepsTheOldModelAndLeavesNoNewFolder) {
  write_idx_folder(4);
  const std::string train = "train --model mlp --data idx ";
  output_of(train + "--out m");
  const std::string weights = read("m/model.safetensors");
  const Outcome diverged = run(train + "--lr 1e30 --out m --overwrite");
  EXPECT_EQ(diverged.code, 1);
  EXPECT_TRUE(contains(diverged.errors, "lower the learning rate"));
  EXPECT_TRUE(read("m/model.safetensors") == weights);

  EXPECT_TRUE(refuses("train --model cnn --data idx --out new", "at least 18x18"));
  EXPECT_FALSE(exists("new"));
  EXPECT_TRUE(refuses(train + "--out m/model.json", "--out"));
  EXPECT_TRUE(refuses(train + "--target y", "CSV"));
  write("idx/train-images-idx3-ubyte", read("idx/train-images-idx3-ubyte").substr(0, 100));
  EXPECT_TRUE(refuses(train, "train-images-idx3-ubyte is cut off"));
}

TEST_F(OnImages, ADamagedModelIsNamed) {
  write_idx_folder(4);
  output_of("train --model mlp --data idx --steps 1 --out m");
  const std::string predict = "predict m --data idx";
  const std::string description = read("m/model.json");
  const auto change = [&](const std::string& from, const std::string& to) {
    write("m/model.json",
          std::string(description).replace(description.find(from), from.size(), to));
  };
  change("\"version\": 1", "\"version\": 99");
  EXPECT_TRUE(refuses(predict, "format version 99"));
  change(" 128\n", " 64\n");
  EXPECT_TRUE(refuses(predict, "does not fit"));
  change("\"outputs\": 3", "\"outputs\": \"3\"");
  EXPECT_TRUE(refuses(predict, "outputs"));
  write("m/model.json", description.substr(0, 50));
  EXPECT_TRUE(refuses(predict, "model.json"));
  write("m/model.json", description);
  write("m/model.safetensors", read("m/model.safetensors").substr(0, 999));
  EXPECT_TRUE(refuses(predict, "model.safetensors is cut off"));
  EXPECT_TRUE(refuses("predict idx --data idx", "train --out"));
}

}  // namespace
}  // namespace winesap::test
