#include "metal/bare_metal.hpp"

#include <algorithm>
#include <stdexcept>

#include "platform/shared_library.hpp"

namespace winesap::test {

using namespace gpu::metal;

Reference call_metal(const char* function) {
  const SharedLibrary metal({"/System/Library/Frameworks/Metal.framework/Metal"});
  return Reference::adopt(metal.find<Id (*)()>(function)());
}

BareMetal::BareMetal()
    : language_version(objc::system_version().major_version >= 14 ? kLanguageVersion3_1
                                                                  : kLanguageVersion3_0) {
  const SharedLibrary graphics({"/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics"});
  device = call_metal("MTLCreateSystemDefaultDevice");
  queue = Reference::adopt(kNewQueue(device.get()));
}

Reference BareMetal::options() const {
  Reference made = objc::create("MTLCompileOptions");
  kSetFastMath(made.get(), Bool::No);
  if (objc::system_version().major_version >= 15) {
    kSetMathFunctions(made.get(), kMathFloatingPointFunctionsPrecise);
  }
  kSetLanguageVersion(made.get(), language_version);
  return made;
}

Reference BareMetal::library(const std::string& source, const Reference& with_options) const {
  Id error = nullptr;
  Id made = kNewLibrary(device.get(), objc::make_string(source), with_options.get(), &error);
  if (made == nullptr) throw std::runtime_error(objc::read_string(kDescription(error)));
  return Reference::adopt(made);
}

Reference BareMetal::pipeline(const std::string& source, const char* name) const {
  const Message<Id(Id, Id*)> new_pipeline{"MTLDevice",
                                          "newComputePipelineStateWithFunction:error:"};
  const Reference function =
      Reference::adopt(kNewFunction(library(source, options()).get(), objc::make_string(name)));
  Id error = nullptr;
  Id made = new_pipeline(device.get(), function.get(), &error);
  if (made == nullptr) throw std::runtime_error(objc::read_string(kDescription(error)));
  return Reference::adopt(made);
}

Reference BareMetal::buffer(std::uint64_t size_bytes, std::uint64_t mode) const {
  return Reference::adopt(kNewBuffer(device.get(), size_bytes, mode));
}

float* BareMetal::floats(const Reference& buffer) {
  return static_cast<float*>(kContents(buffer.get()));
}

Id BareMetal::commands() const { return kCommandBuffer(queue.get()); }

Id BareMetal::encoder(Id commands, const Reference& pipeline,
                      const std::vector<Reference>& buffers) {
  Id made = kComputeEncoder(commands, kDispatchTypeConcurrent);
  kSetPipeline(made, pipeline.get());
  for (std::size_t slot = 0; slot < buffers.size(); ++slot)
    kSetBuffer(made, buffers[slot].get(), 0, slot);
  return made;
}

void BareMetal::finish(Id commands) {
  kCommit(commands);
  kWaitUntilCompleted(commands);
  if (kStatus(commands) == kCommandBufferStatusCompleted) return;
  throw std::runtime_error(objc::read_string(kDescription(kError(commands))));
}

std::vector<float> BareMetal::run(const Reference& pipeline, const std::vector<float>& input,
                                  Size groups, Size threads) const {
  const std::vector<Reference> buffers = {buffer(), buffer()};
  std::copy(input.begin(), input.end(), floats(buffers[0]));
  Id work = commands();
  Id compute = encoder(work, pipeline, buffers);
  kDispatchGroups(compute, groups, threads);
  kEndCompute(compute);
  finish(work);
  return {floats(buffers[1]), floats(buffers[1]) + kBufferFloats};
}

}  // namespace winesap::test
