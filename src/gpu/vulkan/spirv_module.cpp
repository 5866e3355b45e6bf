#include "gpu/vulkan/spirv_module.hpp"

#include <cstring>
#include <string_view>

namespace winesap::gpu::vulkan {
namespace {

/// The newest that Vulkan 1.2 takes.
constexpr std::uint32_t kSpirvVersion = 0x00010500;

void encode(Words& section, spv::Op op, std::initializer_list<std::uint32_t> head,
            const Words& tail = {}) {
  const auto length = static_cast<std::uint32_t>(1 + head.size() + tail.size());
  section.push_back((length << spv::WordCountShift) | op);
  section.insert(section.end(), head);
  section.insert(section.end(), tail.begin(), tail.end());
}

Words string_words(std::string_view characters) {
  Words words((characters.size() / 4) + 1);
  std::memcpy(words.data(), characters.data(), characters.size());
  return words;
}

Words concatenated(Words first, const Words& second) {
  for (const std::uint32_t word : second) first.push_back(word);
  return first;
}

}  // namespace

void SpirvModule::set_mode(spv::ExecutionMode mode, const Words& literals) {
  encode(modes_, spv::OpExecutionMode, {function_, mode}, literals);
}

void SpirvModule::decorate(SpirvId target, spv::Decoration decoration, const Words& literals) {
  encode(decorations_, spv::OpDecorate, {target, decoration}, literals);
}

void SpirvModule::decorate_member(SpirvId structure, std::uint32_t member,
                                  spv::Decoration decoration, const Words& literals) {
  encode(decorations_, spv::OpMemberDecorate, {structure, member, decoration}, literals);
}

SpirvId SpirvModule::type(spv::Op op, const Words& operands) {
  SpirvId& id = declared_[concatenated({op}, operands)];
  if (id == 0) {
    id = new_id();
    encode(declarations_, op, {id}, operands);
  }
  return id;
}

SpirvId SpirvModule::constant(spv::Op op, SpirvId type_id, const Words& literals) {
  SpirvId& id = declared_[concatenated({op, type_id}, literals)];
  if (id == 0) {
    id = new_id();
    encode(declarations_, op, {type_id, id}, literals);
  }
  return id;
}

SpirvId SpirvModule::pointer_type(spv::StorageClass storage, SpirvId pointee) {
  return type(spv::OpTypePointer, {storage, pointee});
}

SpirvId SpirvModule::new_block(const Words& members, const Words& offsets_bytes) {
  const SpirvId id = new_id();
  encode(declarations_, spv::OpTypeStruct, {id}, members);
  decorate(id, spv::DecorationBlock);
  for (std::uint32_t member = 0; member < members.size(); ++member) {
    decorate_member(id, member, spv::DecorationOffset, {offsets_bytes[member]});
  }
  return id;
}

SpirvId SpirvModule::new_variable(spv::StorageClass storage, SpirvId pointee) {
  const SpirvId pointer = pointer_type(storage, pointee);
  const SpirvId id = new_id();
  const bool is_local = storage == spv::StorageClassFunction;
  encode(is_local ? locals_ : declarations_, spv::OpVariable, {pointer, id, storage});
  if (!is_local) interface_.push_back(id);
  return id;
}

void SpirvModule::statement(spv::Op op, std::initializer_list<std::uint32_t> operands) {
  encode(body_, op, operands);
}

SpirvId SpirvModule::value(spv::Op op, SpirvId type_id, const Words& operands) {
  const SpirvId id = new_id();
  encode(body_, op, {type_id, id}, operands);
  return id;
}

SpirvId SpirvModule::extended(GLSLstd450 function, SpirvId type_id, const Words& operands) {
  const SpirvId id = new_id();
  encode(body_, spv::OpExtInst, {type_id, id, glsl_, function}, operands);
  return id;
}

void SpirvModule::begin_block(SpirvId label) {
  statement(spv::OpLabel, {label});
  current_block_ = label;
}

Words SpirvModule::finish() {
  const SpirvId void_type = type(spv::OpTypeVoid);
  const SpirvId function_type = type(spv::OpTypeFunction, {void_type});
  Words words = {spv::MagicNumber, kSpirvVersion, 0, next_id_, 0};
  const auto add = [&](const Words& section) {
    words.insert(words.end(), section.begin(), section.end());
  };

  for (const spv::Capability capability : capabilities_)
    encode(words, spv::OpCapability, {capability});
  for (const std::string_view extension : extensions_) {
    encode(words, spv::OpExtension, {}, string_words(extension));
  }
  const bool has_vulkan_model = capabilities_.contains(spv::CapabilityVulkanMemoryModel);
  encode(words, spv::OpExtInstImport, {glsl_}, string_words("GLSL.std.450"));
  encode(words, spv::OpMemoryModel,
         {spv::AddressingModelPhysicalStorageBuffer64,
          has_vulkan_model ? spv::MemoryModelVulkan : spv::MemoryModelGLSL450});
  encode(words, spv::OpEntryPoint, {spv::ExecutionModelGLCompute, function_},
         concatenated(string_words("main"), interface_));
  add(modes_);
  add(decorations_);
  add(declarations_);
  encode(words, spv::OpFunction,
         {void_type, function_, spv::FunctionControlMaskNone, function_type});
  encode(words, spv::OpLabel, {entry_block_});
  add(locals_);
  add(body_);
  encode(words, spv::OpReturn, {});
  encode(words, spv::OpFunctionEnd, {});
  return words;
}

}  // namespace winesap::gpu::vulkan
