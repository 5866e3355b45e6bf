/// An inline cache in front of the device's kernels, which PyTorch calls with no Python objects.
///
/// A call that is new goes to the kernel that Python has registered. If all which that does is to
/// record one instruction for the call's own tensors, the same call later goes straight onto the
/// tape. Calls are the same if they differ only in their elements, and in floats that are data.
#pragma once

#include <unordered_map>

#include "boxed_call.hpp"
#include "kernels.hpp"

namespace winesap::python::pytorch {

/// It must live as long as the process.
class CallCache {
 public:
  /// `raiser` is an op with no arguments whose kernel for `key` calls `raise_deferred` from Python.
  /// Only so does an error reach PyTorch's caller with its own type.
  CallCache(Tape& tape, libtorch::DispatchKey key, const std::string& raiser);
  CallCache(const CallCache&) = delete;
  CallCache& operator=(const CallCache&) = delete;

  /// The op's kernel may depend on nothing but its arguments' sizes, strides, dtypes and numbers.
  void serve(const std::string& op, std::size_t argument_count);
  static void raise_deferred();

 private:
  struct Served {
    CallCache* cache;
    libtorch::KernelFunction in_python;
    std::size_t argument_count;
  };

  /// A value that the kernel leaves on the stack.
  struct Output {
    enum class Kind : std::uint8_t { Constant, Argument, Fresh };
    Kind kind = Kind::Constant;
    libtorch::Value constant = {};
    std::size_t argument = 0;
    std::shared_ptr<const Packing> packing = {};
    Element element = {};
    Integers strides = {};
  };

  struct Entry {
    std::shared_ptr<const Instruction> instruction;
    /// Whether each tensor is all of its storage.
    std::vector<bool> covers;
    Integers integers;
    std::vector<double> numbers;
    /// If so, the call's floats take the place of `numbers`. Otherwise they end its key.
    bool takes_floats = false;
    std::vector<Output> outputs;
  };

  struct KeyHash {
    std::size_t operator()(const Integers& key) const;
  };

  /// What a call needs while it lasts. It is used again, so that a call allocates little.
  struct Scratch {
    BoxedCall call;
    std::vector<Access> accesses;
    std::vector<std::shared_ptr<Cell>> fresh;
  };

  static std::unordered_map<void*, Served>& served();
  static void kernel(void* functor, const libtorch::Operator& op, libtorch::DispatchKeySet keys,
                     libtorch::Stack* stack);
  void call(const Served& served, const libtorch::Operator& op, libtorch::DispatchKeySet keys,
            libtorch::Stack& stack, Scratch& scratch);
  std::shared_ptr<const Entry> find(BoxedCall& call);
  void record(const Entry& entry, Scratch& scratch);
  static void put_outputs(const Entry& entry, Scratch& scratch, libtorch::Stack& stack,
                          std::size_t argument_count);
  static std::optional<std::vector<Output>> explain(std::span<const libtorch::Value> results,
                                                    std::span<const libtorch::Value> arguments,
                                                    const Witness& witness);
  void learn(BoxedCall& call, Witness witness, std::vector<Output> outputs);

  Tape& tape_;
  libtorch::DispatchKey key_;
  libtorch::Operator raiser_;
  std::unordered_map<Integers, std::shared_ptr<const Entry>, KeyHash> entries_;
  std::size_t key_words_ = 0;
  std::int64_t generation_ = 0;
  std::vector<std::unique_ptr<Scratch>> spare_;
};

}  // namespace winesap::python::pytorch
