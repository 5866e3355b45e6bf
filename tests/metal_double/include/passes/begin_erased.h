// Opens the copy of the source that runs.
#undef device
#undef constant
#undef threadgroup
#undef __THREADGROUP_VARIABLE
#define device
#define constant const
#define threadgroup

#undef char2
#undef char3
#undef char4
#undef uchar2
#undef uchar3
#undef uchar4
#undef short2
#undef short3
#undef short4
#undef ushort2
#undef ushort3
#undef ushort4
#undef int2
#undef int3
#undef int4
#undef uint2
#undef uint3
#undef uint4
#undef long2
#undef long3
#undef long4
#undef ulong2
#undef ulong3
#undef ulong4
#undef half2
#undef half3
#undef half4
#undef float2
#undef float3
#undef float4
#undef bfloat2
#undef bfloat3
#undef bfloat4

// The executor owns the memory, and learns each variable's size from the section.
#define __THREADGROUP_VARIABLE(name, kernel_number, number)                                    \
  __attribute__((                                                                              \
      used,                                                                                    \
      section("threadgroup_variables"))) static const ThreadgroupVariable __note_of_##name = { \
      kernel_number, number, sizeof(__type_of_##name)};                                        \
  __type_of_##name& name = *(__type_of_##name*)metal_double_threadgroup_variable(number);

extern "C" {
extern __attribute__((weak, visibility("hidden")))
const ThreadgroupVariable __start_threadgroup_variables[],
    __stop_threadgroup_variables[];
const ThreadgroupVariable* threadgroup_variable_bounds[] = {__start_threadgroup_variables,
                                                            __stop_threadgroup_variables};
}

namespace erased {
namespace {
