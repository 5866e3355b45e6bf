/// Chooses the instruction sets that Highway compiles for. It must come before Highway's headers.
///
/// Each one is a further pass over every SIMD file, so only those that matter are kept: AVX-512,
/// AVX2, NEON and the baseline. Highway 1.0.3 has no names for SSE2 and for NEON without AES, which
/// later versions take as their baselines, so those two are given by their bits.
#pragma once

#ifdef __APPLE__
// Highway 1.0.3 does not build AVX-512 for macOS with every compiler, and few Macs have it.
#define WINESAP_WIDEST_X86 HWY_AVX2
#else
#define WINESAP_WIDEST_X86 HWY_AVX3
#endif

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS                                                                      \
  (~(WINESAP_WIDEST_X86 | HWY_AVX2 | (HWY_SSSE3 << 2) | HWY_NEON | (HWY_NEON << 1) | HWY_EMU128 | \
     HWY_SCALAR))
