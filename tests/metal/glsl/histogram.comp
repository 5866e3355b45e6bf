#version 450
// Counts each whole number from -8 to 7, with atomics in shared memory.
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer Input { float source[]; };
layout(std430, binding = 1) buffer Output { float result[]; };

shared uint counts[16];

void main() {
  uint id = gl_LocalInvocationIndex;
  if (id < 16) counts[id] = 0;
  barrier();
  for (uint i = id; i < 1024; i += gl_WorkGroupSize.x) atomicAdd(counts[int(source[i]) + 8], 1);
  barrier();
  if (id < 16) result[id] = float(counts[id]);
}
