/// Assembles a SPIR-V module with one compute function: its sections, ids, types and constants.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <set>
#include <spirv/unified1/spirv.hpp>
#include <string_view>
#include <vector>

namespace winesap::gpu::vulkan {

using SpirvId = std::uint32_t;
using Words = std::vector<std::uint32_t>;

class SpirvModule {
 public:
  SpirvId new_id() { return next_id_++; }
  void require(spv::Capability capability) { capabilities_.insert(capability); }
  void require(std::string_view extension) { extensions_.insert(extension); }
  void set_mode(spv::ExecutionMode mode, const Words& literals);
  void decorate(SpirvId target, spv::Decoration decoration, const Words& literals = {});
  void decorate_member(SpirvId structure, std::uint32_t member, spv::Decoration decoration,
                       const Words& literals = {});

  /// Equal types and constants get one id.
  SpirvId type(spv::Op op, const Words& operands = {});
  SpirvId constant(spv::Op op, SpirvId type_id, const Words& literals = {});
  SpirvId pointer_type(spv::StorageClass storage, SpirvId pointee);
  /// Always a new type, so that it can have decorations of its own.
  SpirvId new_block(const Words& members, const Words& offsets_bytes);
  SpirvId new_variable(spv::StorageClass storage, SpirvId pointee);

  /// These append to the function's body.
  void statement(spv::Op op, std::initializer_list<std::uint32_t> operands);
  SpirvId value(spv::Op op, SpirvId type_id, const Words& operands);
  SpirvId extended(GLSLstd450 function, SpirvId type_id, const Words& operands);
  void begin_block(SpirvId label);
  SpirvId current_block() const { return current_block_; }

  Words finish();

 private:
  SpirvId next_id_ = 1;
  SpirvId function_ = new_id();
  SpirvId entry_block_ = new_id();
  SpirvId glsl_ = new_id();
  SpirvId current_block_ = entry_block_;

  std::set<spv::Capability> capabilities_;
  std::set<std::string_view> extensions_;
  std::map<Words, SpirvId> declared_;
  Words interface_;
  Words modes_;
  Words decorations_;
  Words declarations_;
  Words locals_;
  Words body_;
};

}  // namespace winesap::gpu::vulkan
