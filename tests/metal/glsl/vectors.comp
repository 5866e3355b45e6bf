#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Swizzles, comparisons, conversions and functions on vectors.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Input { vec4 source[]; };
layout(std430, binding = 1) buffer Output { vec4 result[]; };

void main() {
  uint id = gl_GlobalInvocationID.x;
  vec4 x = source[id];
  bvec4 is_positive = greaterThan(x, vec4(0.0));
  vec4 leaky = mix(x * 0.25, x, is_positive);
  ivec2 doubled = ivec2(x.zw) << 1;
  f16vec2 halves = f16vec2(x.xy) * float16_t(0.5);
  result[2 * id] = clamp(leaky.wzyx, -1.0, 3.0) + vec4(is_positive);
  result[2 * id + 1] = vec4(vec2(doubled) + vec2(halves), any(is_positive) ? dot(x, x) : tanh(x.x),
                            uintBitsToFloat(floatBitsToUint(x.y) & 0x7fffffffu));
}
