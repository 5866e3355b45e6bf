#version 450
// A 16 x 16 matrix times the one after it, through tiles in shared memory.
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer Input { float source[]; };
layout(std430, binding = 1) buffer Output { float result[]; };

shared float left[8][8];
shared float right[8][8];

void stage(uvec2 within, uvec2 place, uint start) {
  left[within.y][within.x] = source[place.y * 16 + start + within.x];
  right[within.y][within.x] = source[256 + (start + within.y) * 16 + place.x];
}

void main() {
  uvec2 within = gl_LocalInvocationID.xy;
  uvec2 place = gl_GlobalInvocationID.xy;
  float sum = 0.0;
  for (uint start = 0; start < 16; start += 8) {
    stage(within, place, start);
    barrier();
    for (int k = 0; k < 8; ++k) sum = fma(left[within.y][k], right[k][within.x], sum);
    barrier();
  }
  result[place.y * 16 + place.x] = sum;
}
