#include "metal_double/compiler/clang.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <functional>

#include "metal_double/compiler/tokens.hpp"
#include "metal_double/failure.hpp"
#include "metal_double/files.hpp"

namespace metal_double {
namespace {

constexpr const char* kIncludeDirectory = DOUBLE_SOURCE_DIR "/include";

using Command = std::vector<std::string>;

/// ASan puts a call before each access to memory, and the executor is what it calls: it knows
/// each buffer's bounds and who touched each byte last, which ASan's own run time cannot.
Command clang_command() {
  Command command = split(
      "clang++-19 -std=c++17 -O0 -fPIC -w -ferror-limit=3 -nostdinc -fno-exceptions -fno-rtti "
      "-fno-threadsafe-statics -fno-asynchronous-unwind-tables -fno-math-errno -ffp-contract=off "
      "-fsigned-char "
      "-flax-vector-conversions=none -fpch-instantiate-templates -Xclang -fno-pch-timestamp "
      "-fsanitize=address,array-bounds,signed-integer-overflow,integer-divide-by-zero "
      "-fno-sanitize-recover=all -fno-sanitize-ignorelist -fno-sanitize-address-use-after-scope "
      "-fsanitize-address-outline-instrumentation -mllvm -asan-stack=0 -mllvm -asan-globals=0 "
      "-mllvm -asan-constructor-kind=none -mllvm -asan-opt-same-temp=0 "
      "-mllvm -asan-memory-access-callback-prefix=metal_double_",
      ' ');
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2")) {
    command.insert(command.end(), {"-mfma", "-mf16c"});
  }
#endif
  command.insert(command.end(), {"-I", kIncludeDirectory});
  return command;
}

/// The host may have a UBSan of its own, so the kernel's calls go to the executor by other names.
Command link_command(const std::string& object, const std::string& library) {
  Command command = {"ld", "-shared", "-z", "noexecstack", object, "-o", library};
  for (const char* check : {"add_overflow", "sub_overflow", "mul_overflow", "negate_overflow",
                            "divrem_overflow", "out_of_bounds"}) {
    command.push_back(concatenate("--wrap=__ubsan_handle_", check, "_abort"));
  }
  return command;
}

/// Throws CompileError, with all that the tool printed, if it fails.
void run_tool(Command command, const std::string& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::string path = "PATH=" + setting("PATH");
  std::vector<char*> environment = {path.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0644);
  pid_t child = 0;
  require(posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environment.data()) == 0,
          "cannot run ", words[0], ": install it with 'scripts/setup test'");
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) require(errno == EINTR, "cannot wait for ", words[0]);
  const std::string output = read_file(log);
  std::remove(log.c_str());
  if (status != 0) throw CompileError(output);
}

/// Files under a name that no other thread or process uses, removed when it goes.
class Scratch {
 public:
  explicit Scratch(const std::string& beside)
      : stem_(concatenate(beside, ".", getpid(), ".", next_++)) {}
  ~Scratch() {
    for (const std::string& path : paths_) std::remove(path.c_str());
  }
  std::string file(const char* extension) { return paths_.emplace_back(stem_ + extension); }

 private:
  static inline std::atomic<int> next_ = 0;
  std::string stem_;
  std::vector<std::string> paths_;
};

std::string name_for(const std::string& content) {
  return concatenate(std::hash<std::string>{}(content), "-", content.size());
}

bool exists(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

/// The folder for this version of the headers and options, with the headers precompiled in it.
std::string prepare_cache() {
  std::string inputs;
  for (const std::string& word : clang_command()) inputs += word;
  for (const char* name :
       {"prelude.h", "host.h", "checked.h", "erased_types.h", "erased_math.h", "erased_groups.h",
        "metal_stdlib", "passes/begin_checked.h", "passes/begin_erased.h"}) {
    inputs += read_file(concatenate(kIncludeDirectory, "/", name));
  }
  std::string root = setting("WINESAP_METAL_KERNEL_CACHE");
  if (root.empty()) root = DOUBLE_BUILD_DIR "/kernels";
  std::string folder = root + "/" + name_for(inputs);
  mkdir(root.c_str(), 0755);
  mkdir(folder.c_str(), 0755);
  const std::string header = folder + "/prelude.pch";
  if (exists(header)) return folder;
  Scratch scratch(header);
  const std::string built = scratch.file(".pch");
  Command command = clang_command();
  command.insert(command.end(),
                 {"-xc++-header", concatenate(kIncludeDirectory, "/prelude.h"), "-o", built});
  try {
    run_tool(command, scratch.file(".log"));
  } catch (const CompileError& error) {
    fail("the stand-in for metal_stdlib does not compile:\n", error.what());
  }
  std::rename(built.c_str(), header.c_str());
  return folder;
}

}  // namespace

std::string build_shared_library(const std::string& code) {
  static const auto* const folder = new std::string(prepare_cache());
  std::string library = concatenate(*folder, "/", name_for(code), ".so");
  if (exists(library)) return library;

  Scratch scratch(library);
  const std::string source = scratch.file(".cpp");
  const std::string object = scratch.file(".o");
  const std::string linked = scratch.file(".so");
  write_file(source, code);
  Command command = clang_command();
  command.insert(command.end(), {"-include-pch", *folder + "/prelude.pch", "-fno-temp-file", "-c",
                                 source, "-o", object});
  run_tool(command, scratch.file(".log"));
  run_tool(link_command(object, linked), scratch.file(".log"));
  std::rename(linked.c_str(), library.c_str());
  return library;
}

}  // namespace metal_double
