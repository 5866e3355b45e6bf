/// What PyTorch calls for an op of the device: from the arguments to their structure, from that to
/// a shape rule, and onto the tape. Python is asked only about calls that no rule covers.
#pragma once

#include "arguments.hpp"
#include "shape_rules.hpp"
#include "tape.hpp"

namespace winesap::python::pytorch {

/// What a Kernel has put onto the tape.
struct Witness {
  /// Nothing unless `call` records exactly one instruction, and that through a Kernel.
  static std::optional<Witness> watch(const Tape& tape, const std::function<void()>& call);

  std::shared_ptr<const Instruction> instruction;
  /// For each tensor its Geometry::identity, and whether it is all of its storage.
  std::vector<const void*> tensors;
  std::vector<bool> covers;
  Integers integers;
  std::vector<double> numbers;
  std::vector<std::shared_ptr<Cell>> fresh;
};

class Kernel {
 public:
  /// `prepare` changes arguments that cannot be recorded. `infer` gives an Instruction and the
  /// sizes of its results. Either may instead give a function that takes such calls. See
  /// winesap/torch/_device/dispatch.py.
  Kernel(Tape& tape, Signature signature, nb::object prepare, nb::object infer);

  nb::object call(const nb::tuple& positional, const nb::dict& named);

 private:
  /// It has an instruction or a detour.
  struct Rule {
    ShapeRule shapes;
    std::shared_ptr<const Instruction> instruction;
    nb::object detour;
  };

  /// The rules for the calls with one structure, the last used first.
  struct Rules {
    Integers first_sizes;
    std::vector<bool> vary;
    std::vector<std::shared_ptr<Rule>> rules;
  };

  /// The rule, and the sizes of the results.
  std::pair<std::shared_ptr<Rule>, const Integers*> find(const Arguments& arguments);
  void learn(const Arguments& arguments, const nb::tuple& positional, const nb::dict& named);
  nb::object record(const std::shared_ptr<const Instruction>& instruction,
                    const Arguments& arguments, const Integers& sizes);
  void forget_if_due();

  Tape& tape_;
  Signature signature_;
  nb::object prepare_;
  nb::object infer_;
  nb::dict constants_;
  std::unordered_map<std::string, Rules> known_;
  std::int64_t generation_ = 0;
};

}  // namespace winesap::python::pytorch
