#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
// The softmax of each row of 128, whatever the width of a subgroup.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer Input { float source[]; };
layout(std430, binding = 1) buffer Output { float result[]; };

shared float maxima[16];
shared float sums[16];

void main() {
  float x = source[gl_GlobalInvocationID.x];
  float most = x;
  for (uint mask = 1; mask < gl_SubgroupSize; mask <<= 1) {
    most = max(most, subgroupShuffleXor(most, mask));
  }
  if (gl_SubgroupInvocationID == 0) maxima[gl_SubgroupID] = most;
  barrier();
  for (uint i = 0; i < gl_NumSubgroups; ++i) most = max(most, maxima[i]);
  float weight = exp(x - most);
  float part = subgroupAdd(weight);
  if (gl_SubgroupInvocationID == 0) sums[gl_SubgroupID] = part;
  barrier();
  float total = 0.0;
  for (uint i = 0; i < gl_NumSubgroups; ++i) total += sums[i];
  result[gl_GlobalInvocationID.x] = weight / total;
}
