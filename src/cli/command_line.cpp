/// The grammar of the command line. CLI11 is slow to compile, so no other file includes it.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "data/numbers.hpp"
#include "platform/text.hpp"
#include "winesap/error.hpp"

namespace winesap::cli {
namespace {

using Reader = std::function<void(const std::string&)>;

/// Every option arrives as text, which keeps the messages ours and CLI11's templates few.
CLI::Option* add(CLI::App& command, const std::string& name, const std::string& placeholder,
                 const std::string& help, const Reader& read) {
  return command.add_option_function<std::string>(name, read, help)->type_name(placeholder);
}

Reader store(std::string& destination) {
  return [&destination](const std::string& value) { destination = value; };
}

Reader store_choice(std::string& destination, const std::string& option,
                    const std::vector<std::string>& choices) {
  return [=, &destination](const std::string& value) {
    if (std::ranges::find(choices, value) == choices.end()) {
      throw UsageError(text("{} takes one of {}, and not \"{}\"", option, join(choices), value));
    }
    destination = value;
  };
}

template <class Integer>
Integer read_whole(std::string_view option, std::string_view value, Integer lowest) {
  Integer number = 0;
  const char* last = value.data() + value.size();
  const auto [end, error] = std::from_chars(value.data(), last, number);
  if (error != std::errc() || end != last || number < lowest) {
    throw UsageError(
        text("{} takes a whole number from {} up, and not \"{}\"", option, lowest, value));
  }
  return number;
}

/// Counts fit 32 bits, so that their products fit 64.
std::int64_t read_count(std::string_view option, std::string_view value) {
  return read_whole<std::int32_t>(option, value, 1);
}

std::vector<std::int64_t> read_counts(std::string_view option, std::string_view value) {
  std::vector<std::int64_t> counts;
  for (std::size_t start = 0; start <= value.size();) {
    const std::size_t end = std::min(value.find(',', start), value.size());
    counts.push_back(read_count(option, value.substr(start, end - start)));
    start = end + 1;
  }
  return counts;
}

double read_amount(std::string_view option, const std::string& value) {
  const std::optional<double> number = data::parse_number(value);
  if (!number || !std::isfinite(*number) || *number < 0) {
    throw UsageError(
        text("{} takes a number from 0 up, such as 0.001, and not \"{}\"", option, value));
  }
  return *number;
}

[[noreturn]] void refuse_unbuilt(std::string_view what) {
  throw UsageError(text("{} is not in this version of winesap", what));
}

/// Hidden from the help, and refused by name.
void add_unbuilt(CLI::App& command, const std::string& name) {
  add(command, name, "", "", [name](const std::string&) { refuse_unbuilt(name); })
      ->expected(0, 1)
      ->group("");
}

void add_json(CLI::App& command, CommonArguments& arguments) {
  command.add_flag_callback(
      "--json", [&arguments] { arguments.json = true; }, "Print the result as one JSON value");
}

void add_common(CLI::App& command, CommonArguments& arguments) {
  add(command, "--device", "D", "auto, gpu, cpu, metal[:N] or vulkan[:N]", store(arguments.device));
  add_json(command, arguments);
}

void add_precision(CLI::App& command) {
  add(command, "--precision", "f32", "The precision of the arithmetic",
      [](const std::string& value) {
        if (value == "bf16" || value == "f16") refuse_unbuilt("--precision " + value);
        if (value != "f32") throw UsageError(text("--precision takes f32, and not \"{}\"", value));
      });
}

void add_bench(CLI::App& command, BenchArguments& arguments) {
  command
      .add_option("workloads", arguments.workloads,
                  "mlp, cnn, dense1k, dense10k, resnet18, gpt (by default these six) or matmul")
      ->type_name("NAME");
  add_common(command, arguments);
  add_precision(command);
  command.add_flag_callback(
      "--profile", [&arguments] { arguments.profile = true; }, "Also list the kernels by time");
  add(command, "--trace", "FILE", "As --profile, and write a trace that Perfetto opens",
      store(arguments.trace));
  add(command, "--show", "WHAT", "Print the step's graph, program or kernels, and time nothing",
      store_choice(arguments.show, "--show", {"graph", "program", "kernels"}))
      ->excludes("--json")
      ->excludes("--profile")
      ->excludes("--trace");
  add_unbuilt(command, "--memory-limit");
}

void add_train(CLI::App& command, TrainArguments& arguments) {
  add(command, "--model", "NAME", "mlp or cnn", [&arguments](const std::string& value) {
    if (value == "resnet18" || value == "gpt") refuse_unbuilt("--model " + value);
    store_choice(arguments.model, "--model", {"mlp", "cnn"})(value);
  })->required();
  add(command, "--data", "NAME_OR_PATH",
      "fashion-mnist, a folder of IDX or CIFAR-10 files, or a CSV file", store(arguments.data))
      ->required();
  add(command, "--target", "COLUMN", "The column of a CSV file to predict",
      store(arguments.target));
  add(command, "--task", "TASK", "classify or regress; by default the target decides",
      store_choice(arguments.task, "--task", {"classify", "regress"}));
  add(command, "--hidden", "N,N", "The widths of the hidden dense layers (mlp: 128, cnn: 64)",
      [&arguments](const std::string& value) {
        arguments.hidden = read_counts("--hidden", value);
      });
  add(command, "--epochs", "N",
      "Passes over the data (images: 5, a table: until it stops improving)",
      [&arguments](const std::string& value) { arguments.epochs = read_count("--epochs", value); });
  add(command, "--steps", "N", "Batches to train on, in place of --epochs",
      [&arguments](const std::string& value) { arguments.steps = read_count("--steps", value); })
      ->excludes("--epochs");
  add(command, "--batch", "N", "Samples in a batch (32)",
      [&arguments](const std::string& value) { arguments.batch = read_count("--batch", value); });
  add(command, "--lr", "X", "Adam's learning rate (0.001)", [&arguments](const std::string& value) {
    arguments.learning_rate = read_amount("--lr", value);
  });
  add(command, "--weight-decay", "X", "The L2 penalty (0)", [&arguments](const std::string& value) {
    arguments.weight_decay = read_amount("--weight-decay", value);
  });
  add(command, "--seed", "N", "Decides the first weights, the split and the order of samples (0)",
      [&arguments](const std::string& value) {
        arguments.seed = read_whole<std::uint64_t>("--seed", value, 0);
      });
  add(command, "--out", "DIR", "The folder for the model, its metrics and its learning curve",
      store(arguments.out));
  add_common(command, arguments);
  add_precision(command);
  for (const char* name : {"--resume", "--memory-limit", "--profile"}) add_unbuilt(command, name);
}

void add_predict(CLI::App& command, PredictArguments& arguments) {
  add(command, "folder", "DIR", "The folder that train --out wrote", store(arguments.folder))
      ->required();
  add(command, "--data", "NAME_OR_PATH",
      "A CSV file, an IDX or CIFAR-10 file or folder, or fashion-mnist", store(arguments.data))
      ->required();
  add_common(command, arguments);
}

}  // namespace

int run_command_line(int count, const char* const* words) {
  CLI::App program("Trains neural networks on the GPU or the CPU.", "winesap");
  program.set_version_flag("--version", "winesap " WINESAP_VERSION);
  program.require_subcommand(0, 1);

  CommonArguments common;
  TrainArguments train;
  PredictArguments predict;
  BenchArguments bench;
  add_json(*program.add_subcommand("devices", "List what can run work, and which is the default"),
           common);
  add_json(*program.add_subcommand("doctor",
                                   "Show the chip and the drivers, and how to fix what is missing"),
           common);
  add_common(*program.add_subcommand("verify", "Check every op and a short training on a device"),
             common);
  add_train(*program.add_subcommand("train", "Train a model on images or on a table"), train);
  add_predict(*program.add_subcommand("predict", "Print a trained model's predictions as CSV"),
              predict);
  add_bench(*program.add_subcommand("bench", "Time a training step of the reference workloads"),
            bench);
  program.add_subcommand("generate")->allow_extras()->group("");

  try {
    program.parse(count, words);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto commands = program.get_subcommands();
    throw UsageError(text("{}; see winesap {}--help", error.what(),
                          commands.empty() ? "" : commands.front()->get_name() + " "));
  }

  if (program.got_subcommand("devices")) return run_devices(common);
  if (program.got_subcommand("doctor")) return run_doctor(common);
  if (program.got_subcommand("verify")) return run_verify(common);
  if (program.got_subcommand("train")) return run_train(train);
  if (program.got_subcommand("predict")) return run_predict(predict);
  if (program.got_subcommand("bench")) return run_bench(bench);
  if (program.got_subcommand("generate")) refuse_unbuilt("generate");
  note(program.help());
  return kUserMistake;
}

}  // namespace winesap::cli
