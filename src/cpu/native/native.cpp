#include "cpu/native/native.hpp"

#include <array>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::cpu {

using NativeLowering = Tensors(const Composite&, const Tensors& inputs);
using NativeKernel = void(const NativeRun&);
using NativeJobMaker = std::unique_ptr<Job>(const Source&);
using NativeJudge = Fit(const Composite&, const Tensors& inputs, const Accelerate&);

// Each family has a file of its name.
NativeJobMaker make_attention_job;
NativeJudge judge_attention;
NativeLowering lower_attention, lower_prefix_scan, lower_sort;
NativeKernel run_prefix_scan, run_sort;

namespace {

struct NativeFamily {
  std::string_view name;
  NativeLowering* lower;
  /// For operands in memory. A family that takes views makes a job of its own instead.
  NativeKernel* run;
  NativeJobMaker* make_job = nullptr;
  /// Without one, the kernels are always fast.
  NativeJudge* judge = nullptr;
};

constexpr std::array kNativeFamilies{
    NativeFamily{"flash_attention", lower_attention, nullptr, make_attention_job, judge_attention},
    NativeFamily{"prefix_scan", lower_prefix_scan, run_prefix_scan},
    NativeFamily{"sort", lower_sort, run_sort},
};

const NativeFamily* find_family(std::string_view name) {
  for (const NativeFamily& family : kNativeFamilies) {
    if (family.name == name) return &family;
  }
  return nullptr;
}

class NativeJob final : public Job {
 public:
  NativeJob(const Source& source, NativeKernel* kernel) : source_(source), kernel_(kernel) {}

  void run(const Context& context) const override { kernel_({context, source_}); }
  std::string describe() const override { return "a native kernel"; }

 private:
  Source source_;
  NativeKernel* kernel_;
};

compiler::BufferId operand_buffer(const compiler::Group& group, std::size_t number) {
  return group.expressions[group.native_operands.at(number)].buffer;
}

}  // namespace

DType NativeRun::operand_dtype(std::size_t number) const {
  return source.buffers[operand_buffer(group(), number)].dtype;
}

const void* NativeRun::operand_address(std::size_t number) const {
  return context.buffers[operand_buffer(group(), number)];
}

void* NativeRun::result_address(int number) const {
  const compiler::Store* const store = find_result_store(group(), number);
  return store != nullptr ? context.buffers[store->buffer] : nullptr;
}

const compiler::Store* find_result_store(const compiler::Group& group, int number) {
  for (const compiler::Store& store : group.stores) {
    const compiler::Expression* value = &group.expressions[store.value];
    if (value->kind == compiler::Expression::Kind::Narrow)
      value = &group.expressions[value->operands[0]];
    if (value->result == number) return &store;
  }
  return nullptr;
}

Tensors lower_natively(const Composite& composite, const Tensors& inputs) {
  const NativeFamily* family = find_family(composite.name());
  return family != nullptr ? family->lower(composite, inputs) : Tensors();
}

Fit judge_natively(const Composite& composite, const Tensors& inputs,
                   const Accelerate& accelerate) {
  const NativeFamily* family = find_family(composite.name());
  return family->judge != nullptr ? family->judge(composite, inputs, accelerate) : Fit::Fast;
}

std::unique_ptr<Job> make_native_job(const Source& source) {
  const compiler::Group& group = source.group;
  const NativeFamily* family = find_family(group.native.family);
  if (family == nullptr)
    throw InternalError(text("the CPU has no kernel for {}", group.native.family));
  if (family->make_job != nullptr) return family->make_job(source);
  for (std::size_t number = 0; number < group.native_operands.size(); ++number) {
    if (operand_buffer(group, number) < 0)
      throw InternalError(text("an operand of {} is not in memory", group.native.name));
  }
  return std::make_unique<NativeJob>(source, family->run);
}

}  // namespace winesap::cpu
