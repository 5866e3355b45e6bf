/// libFuzzer's entry for the parser that WINESAP_FUZZ_PARSER names. scripts/fuzz builds and runs
/// it. Any input may be refused with a UsageError. Every other exception is a finding.
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>

#include "data/images.hpp"
#include "data/tables/table_problem.hpp"
#include "support/environment.hpp"
#include "train/checkpoint_file.hpp"
#include "winesap/npy.hpp"
#include "winesap/safetensors.hpp"

namespace winesap {
namespace {

using namespace std::string_literals;
using OnFile = std::function<void(const std::string& path)>;

struct Parser {
  /// Writes a valid file for the fuzzer to start from.
  OnFile write_seed;
  OnFile read;
};

OnFile writing(const std::string& bytes) {
  return [bytes](const std::string& path) { std::ofstream(path, std::ios::binary) << bytes; };
}

void read_table(const std::string& path) {
  data::prepare_table(data::read_csv(path, "y"), "y", std::nullopt, 0, [](const std::string&) {});
}

void read_idx_as_either(const std::string& path) {
  try {
    data::read_idx_labels(path);
  } catch (const DataError&) {
    data::read_idx_images(path);
  }
}

std::map<std::string, Tensor> some_tensors() {
  return {{"a", Tensor::from<float>({1, 2, 3, 4, 5, 6}, {2, 3})},
          {"b", Tensor::from<std::int32_t>({7}, {})}};
}

void write_some_checkpoint(const std::string& path) {
  const train::Progress epoch{1, 2, 6, 8, 0.5, {1.5, 0.25}, train::Metrics{2}};
  train::write_checkpoint(path, {{{{epoch}, epoch}, {{"seed", "0"}}, 0.1, {}}, some_tensors()});
}

const Parser& chosen_parser() {
  static const std::map<std::string, Parser> parsers{
      {"csv",
       {writing("\uFEFFTitle\nid;x;kind;Y\r\n1;1,5;\"a;b\";2\n2;(1.200,5 \u20AC);c;3\n\n3;NA;c;2\n"
                "4;5%;c;3\n5;-1e3;\"a;b\";2\n6;0;;3\n"),
        read_table}},
      {"idx", {writing("\0\0\x08\x03\0\0\0\2\0\0\0\1\0\0\0\3abcdef"s), read_idx_as_either}},
      {"cifar",
       {writing(std::string(3073, '\1')),
        [](const std::string& path) { data::read_cifar_batches({path}); }}},
      {"npy",
       {[](const std::string& path) { npy::save(path, some_tensors().at("a")); }, npy::load}},
      {"npz",
       {[](const std::string& path) { npy::save_archive(path, some_tensors(), true); },
        npy::load_archive}},
      {"safetensors",
       {[](const std::string& path) { safetensors::save(path, some_tensors(), {{"k", "v"}}); },
        safetensors::load}},
      {"checkpoint", {write_some_checkpoint, train::read_checkpoint}}};
  static const Parser& parser = parsers.at(environment_variable("WINESAP_FUZZ_PARSER").value());
  return parser;
}

}  // namespace
}  // namespace winesap

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  winesap::set_default_device(winesap::Device("cpu"));
  winesap::chosen_parser().write_seed("corpus/seed");
  winesap::chosen_parser().read("corpus/seed");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  // A file that is new, and not cut short, is not forced to the disk.
  std::remove("input");
  winesap::writing({reinterpret_cast<const char*>(bytes), size})("input");
  try {
    winesap::chosen_parser().read("input");
  } catch (const winesap::UsageError&) {
    return 0;
  }
  return 0;
}
