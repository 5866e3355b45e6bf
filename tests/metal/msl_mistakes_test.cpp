/// Mistakes in MSL. The double must catch each one, and take the same kernel with it put right.
#include <cmath>

#include "metal/bare_metal.hpp"
#include "metal/on_double.hpp"

namespace winesap::test {
namespace {

/// In `code`, which is a kernel's body unless it has a kernel, @ stands for one of the two texts.
struct MslMistake {
  const char* words;
  const char* code;
  const char* wrong;
  const char* right;
  const char* personality = "m1";
};

std::string whole_source(std::string code, const char* choice) {
  code.replace(code.find('@'), 1, choice);
  std::string before;
  // What comes before a $ is at program scope.
  if (const std::size_t end = code.find('$'); end != std::string::npos) {
    before = code.substr(0, end);
    code.erase(0, end + 1);
  }
  if (!mentions(code, "kernel void")) {
    code =
        R"(kernel void test(const device float* in [[buffer(0)]], device float* out [[buffer(1)]],
                               uint id [[thread_position_in_threadgroup]]) {
              )" +
        code + "}";
  }
  return "#include <metal_stdlib>\nusing namespace metal;\n" + before + "\n" + code;
}

/// With one group of 64 threads, and in[i] = i. No output may be NaN.
void run_source(const std::string& source) {
  const BareMetal metal;
  std::vector<float> input(BareMetal::kBufferFloats);
  for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(i);
  for (const float result : metal.run(metal.pipeline(source), input, {}, {.width = 64})) {
    ASSERT_FALSE(std::isnan(result)) << "a result is NaN";
  }
}

class MslMistakes : public OnDouble {
 protected:
  static void expect_caught(const std::vector<MslMistake>& mistakes) {
    for (const MslMistake& mistake : mistakes) {
      const auto try_with = [&](const char* choice) {
        return on(mistake.personality, [&] { run_source(whole_source(mistake.code, choice)); });
      };
      EXPECT_TRUE(try_with(mistake.wrong).is_caught(mistake.words)) << mistake.wrong;
      EXPECT_TRUE(try_with(mistake.right).is_clean()) << mistake.right;
    }
  }
};

constexpr const char* kAssigned = "out[id] = @;";
constexpr const char* kPlain = "in[id]";
constexpr const char* kStatement = "@ out[id] = in[id];";

TEST_F(MslMistakes, InTheDialect) {
  expect_caught({
      {"'double' is not supported", kAssigned, "double(id)", kPlain},
      {"'long long' is not supported", kAssigned, "(long long)id", kPlain},
      {"'long long' is not supported", kAssigned, "1LL", "1l"},
      {"'goto' is not supported", kStatement, "goto end; end:", ""},
      {"'throw' is not supported", kStatement, "throw 1;", ""},
      {"derived classes", "struct A {}; struct B @ {}; $", ": A", ""},
      {"needs MSL 3.2", kAssigned, "[](float x) { return x; }(in[id])", kPlain},
      {"'cmath' file not found", "@\n$ out[id] = in[id];", "#include <cmath>", ""},
      {"undeclared identifier 'std'", kAssigned, "std::exp(in[id])", "metal::exp(1.0f)"},
      {"undeclared identifier 'expf'", kAssigned, "expf(in[id])", kPlain},
      {"undeclared identifier 'erf'", kAssigned, "erf(in[id])", kPlain},
      {"undeclared identifier 'expm1'", kAssigned, "expm1(in[id])", kPlain},
      {"undeclared identifier 'log1p'", kAssigned, "log1p(in[id])", kPlain},
      {"'half' is a reserved name", kStatement, "uint half = id / 2;", ""},
      {"'matrix' is a reserved name", kStatement, "const device float* matrix = in;", ""},
      {"error: expected", kStatement, "uint thread = id;", ""},
  });
}

TEST_F(MslMistakes, InAddressSpaces) {
  expect_caught({
      {"explicit address space", "float x = 1.0f; @ float* p = &x; out[id] = *p;", "", "thread"},
      {"explicit address space", "float twice(const @ float& x) { return 2 * x; } $", "", "thread"},
      {"explicit address space", "out[id] = (*(const @ float4*)in).y;", "", "device"},
      {"__pointer_into", "out[id] = (*(const @ float4*)in).y;", "threadgroup", "device"},
      {"cannot initialize", "const @ float* p = in; out[id] = p[id];", "thread", "device"},
      {"constant address space", "@ float kScale = 2.0f; $ out[id] = kScale;", "const", "constant"},
      {"declared in a kernel function", "void help() { @ float tile[4]; } $", "threadgroup", ""},
      {"cannot be initialized", "threadgroup float total @;", "= 0.0f", ""},
      {"read-only", kStatement, "in[id] = 0.0f;", ""},
  });
}

TEST_F(MslMistakes, InAttributes) {
  constexpr const char* kOneBuffer = "kernel void test(device float* out @) { }";
  expect_caught({
      {"needs an attribute", kOneBuffer, "", "[[buffer(1)]]"},
      {"between 0 and 30", kOneBuffer, "[[buffer(31)]]", "[[buffer(1)]]"},
      {"unknown attribute", kOneBuffer, "[[bufer(1)]]", "[[buffer(1)]]"},
      {"same attribute", kOneBuffer, "[[buffer(1)]], device float* other [[buffer(1)]]",
       "[[buffer(1)]]"},
      {"same vector width",
       "kernel void test(uint3 a [[threadgroup_position_in_grid]], @ b "
       "[[threads_per_threadgroup]]) {}",
       "uint", "uint3"},
      {"does not suit its attribute", "kernel void test(@ lane [[thread_index_in_simdgroup]]) {}",
       "uint3", "uint"},
  });
}

TEST_F(MslMistakes, InTypes) {
  constexpr const char* kCompared = "const float4 a = float4(in[id]), b = float4(3.0f); @";
  constexpr const char* kSelected = "out[id] = select(a, b, a < b).x;";
  expect_caught({
      {"error: cannot initialize", "const half4 h = half4(1.0h); const float4 f = @;", "h",
       "float4(h)"},
      {"no viable conversion", "const bfloat b = @;", "in[id]", "bfloat(in[id])"},
      {"no viable conversion", "const bfloat b = @;", "exp(1.0bf)", "bfloat(in[id])"},
      {"unknown type name 'float8'", kStatement, "float8 wide;", ""},
      {"no matching", kAssigned, "float4(1.0f, 2.0f, 3.0f).x",
       "float4(float2(1.0f), 2.0f, 3.0f).w"},
      {"same size", kAssigned, "as_type<half>(id)", "as_type<float>(id)"},
      {"ambiguous", kAssigned, "min(id, 3)", "min(id, 3u)"},
      {"convertible to 'bool'", kCompared, "if (a < b) out[id] = 1.0f;", kSelected},
      {"convertible to 'bool'", kCompared, "out[id] = (a < b ? a : b).x;", kSelected},
      {"a misaligned pointer", "out[id] = float4(*(const device @*)(in + 1)).x;", "float4",
       "packed_float4"},
      {"no bool, bfloat or 64-bit", kAssigned, "simd_sum(long(id))", "simd_sum(id)"},
      {"memory_order_seq_cst", "atomic_fetch_add_explicit((device atomic_float*)out, 1.0f, @);",
       "memory_order_seq_cst", "memory_order_relaxed"},
      {"no matching function",
       "threadgroup @ total; atomic_fetch_add_explicit(&total, 1, memory_order_relaxed);",
       "atomic_float", "atomic_uint"},
  });
}

TEST_F(MslMistakes, ForTheGpuAtHand) {
  expect_caught({
      {"needs MSL 3.1", kAssigned, "bfloat(id)", kPlain, "radeon580"},
      {"does not have bfloat", kAssigned, "bfloat(id)", kPlain, "virtual"},
      {"does not have 64-bit integers", kAssigned, "ulong(id)", kPlain, "radeon580"},
      {"does not have simdgroup_matrix", kStatement, "simdgroup_float8x8 m;", "", "radeon580"},
      {"does not have SIMD-group", kAssigned, "simd_sum(id)", kPlain, "virtual"},
      {"exceeds the maximum", "threadgroup float tile[@]; tile[id] = 0.0f;", "8193", "8192"},
      {"a result is NaN", "out[id] = simd_sum(1.0f) == @ ? 0.0f : NAN;", "32", "64", "radeon580"},
  });
}

TEST_F(MslMistakes, InArithmetic) {
  expect_caught({
      {"% of a negative number", kAssigned, "(int(id) - 3) % 5", "(int(id) + 3) % 5"},
      {"signed overflow", kAssigned, "int(id) * 0x7fffffff", "id * 0x7fffffffu"},
      {"division by zero", kAssigned, "7u / id", "7u / (id + 1u)"},
      {"a result is NaN", kAssigned, "fast::tanh(in[id])", "precise::tanh(in[id])"},
      {"a result is NaN", kAssigned, "exp(half(in[id])) / exp(half(in[id]))",
       "exp(in[id]) / exp(in[id])"},
      // A ReLU that hides NaN, and then one that keeps it.
      {"a result is NaN", "const float x = NAN; out[id] = isnan(@) ? 0.0f : NAN;", "max(x, 0.0f)",
       "x < 0.0f ? 0.0f : x"},
      {"a result is NaN",
       "simdgroup_float8x8 m = @; simdgroup_store(m, out + id / 32 * 64);"
       "threadgroup_barrier(mem_flags::mem_device); out[512 + id] = out[id] == 2.0f ? 0.0f : NAN;",
       "simdgroup_float8x8(2.0f)", "make_filled_simdgroup_matrix<float, 8, 8>(2.0f)"},
  });
}

TEST_F(MslMistakes, InBounds) {
  expect_caught({
      {"reads 4 bytes out of bounds", kAssigned, "in[id + 961]", "in[id + 960]"},
      {"reads 4 bytes out of bounds", kAssigned, "in[int(id) - 1]", kPlain},
      {"writes 16 bytes out of bounds", "((device float4*)out)[id + @] = float4(1.0f);", "193",
       "192"},
      {"that it may write", kStatement, "((device float*)in)[id] = 0.0f;", ""},
      {"an index out of bounds", "threadgroup float tile[@]; tile[id] = 0.0f;", "63", "64"},
      {"writes 4 bytes out of bounds",
       "threadgroup float4 tile[@]; ((threadgroup float*)tile)[id] = 0.0f;", "15", "16"},
      {"an index out of bounds", "float own[@] = {}; out[id] = own[id];", "63", "64"},
      {"reads 4 bytes out of bounds", "simdgroup_float8x8 m; simdgroup_load(m, in + @);", "968",
       "960"},
      {"a result is NaN", "threadgroup float tile[64]; @ out[id] = tile[id];", "",
       "tile[id] = 0.0f;"},
  });
}

TEST_F(MslMistakes, BetweenThreads) {
  constexpr const char* kBarrier = "threadgroup_barrier(mem_flags::mem_threadgroup);";
  constexpr const char* kRace = "a threadgroup barrier is missing";
  constexpr const char* kReversed =
      "threadgroup float tile[64]; tile[id] = in[id]; @ out[id] = tile[63 - id];";
  expect_caught({
      {kRace, kReversed, "", kBarrier},
      {kRace, kReversed, "threadgroup_barrier(mem_flags::mem_none);", kBarrier},
      {kRace, kReversed, "simdgroup_barrier(mem_flags::mem_threadgroup);", kBarrier},
      {kRace, "threadgroup float tile[64]; tile[id] = in[id]; @ out[id] = tile[id ^ 1];", "",
       "simdgroup_barrier(mem_flags::mem_threadgroup);"},
      // The values come out right in the order in which the double runs threads.
      {kRace,
       "threadgroup float tile[65]; tile[id + 1] = in[id]; "
       "threadgroup_barrier(mem_flags::mem_threadgroup);"
       "out[id] = tile[min(id + 2, 64u)]; @ tile[id + 1] = 0.0f;",
       "", kBarrier},
      {"no mem_device barrier",
       "out[id] = 1.0f; threadgroup_barrier(mem_flags::@); out[64 + id] = out[63 - id];",
       "mem_threadgroup", "mem_device"},
      {"not all threads reach the barrier", "@ threadgroup_barrier(mem_flags::mem_threadgroup);",
       "if (id > 40) return;", ""},
      {"inactive lane", "if (id < @) out[id] = simd_shuffle_xor(in[id], 4);", "20", "24"},
      {"not all lanes", "simdgroup_float8x8 m; if (id < @) simdgroup_load(m, in);", "20", "32"},
      {"lanes disagree", "simdgroup_float8x8 m; simdgroup_load(m, in + @);", "id", "id / 32"},
  });
}

}  // namespace
}  // namespace winesap::test
