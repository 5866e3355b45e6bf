/// What the builder shares, folds and drops, and what the verifier refuses.
#include <gtest/gtest.h>

#include <algorithm>

#include "gpu/ir/builder.hpp"
#include "support/expectations.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::ir {
namespace {

std::ptrdiff_t count(const Kernel& kernel, Opcode opcode) {
  return std::count_if(kernel.instructions.begin(), kernel.instructions.end(),
                       [&](const Instruction& one) { return one.opcode == opcode; });
}

Kernel guarded_store(std::uint32_t bound) {
  Builder builder("guarded", 32);
  const int output = builder.add_buffer(Element::U32);
  const Value thread = builder.thread_id();
  builder.when(thread < bound, [&] { builder.store(output, thread, thread); });
  return builder.finish();
}

TEST(IrBuilder, EqualInstructionsAreMadeOnceInAScope) {
  Builder builder("shared", 32);
  const Value thread = builder.thread_id();
  const Value size = builder.parameter(0);
  EXPECT_EQ((thread + size).id, (size + thread).id);
  Value inner;
  builder.when(thread < size, [&] { inner = thread * size; });
  EXPECT_NE((thread * size).id, inner.id);
}

TEST(IrBuilder, IntegerIdentitiesFoldAndFloatOnesDoNot) {
  Builder builder("identities", 32);
  const Value thread = builder.thread_id();
  EXPECT_EQ(((thread + 0) * 1).id, thread.id);
  EXPECT_EQ((builder.u32(6) * 7).id, builder.u32(42).id);
  const Value real = convert(thread, kF32);
  EXPECT_NE((real + 0).id, real.id);
}

TEST(IrBuilder, BodiesThatCannotRunAreNotBuilt) {
  Builder builder("never", 1);
  int calls = 0;
  builder.when(builder.u32(2) < 1, [&] { calls += 100; });
  builder.loop(3, 3, 1, [&](Value) { calls += 10; });
  builder.loop(0, 4, 4, [&](Value) { calls += 1; });
  EXPECT_EQ(calls, 1);
}

TEST(IrBuilder, UnusedWorkIsDroppedWithItsLoops) {
  Builder builder("dead", 32);
  const int data = builder.add_buffer(Element::F32);
  const Local unused(builder.f32(0));
  const Local used(builder.f32(0));
  for (const Local* sum : {&unused, &used}) {
    builder.loop(0, 8, 1, [&](Value i) { sum->set(sum->get() + builder.load(data, i)); });
  }
  builder.store(data, builder.thread_id(), used.get());
  const Kernel kernel = builder.finish();
  EXPECT_EQ(count(kernel, Opcode::Loop), 1);
  EXPECT_EQ(count(kernel, Opcode::Load), 1);
  EXPECT_EQ(count(kernel, Opcode::Write), 1);
}

TEST(IrBuilder, MistakesThrowAtOnce) {
  Builder builder("mistakes", 32);
  const int data = builder.add_buffer(Element::F16);
  const Value thread = builder.thread_id();
  const Value narrow = builder.load(data, thread);
  Value inner;
  builder.when(thread < 3, [&] { inner = thread * 5; });
  EXPECT_TRUE(test::throws<InternalError>([&] { inner + 1; }, "out of scope"));
  EXPECT_TRUE(test::throws<InternalError>([&] { narrow + narrow; }, "cannot take (f16, f16)"));
  EXPECT_TRUE(test::throws<InternalError>([&] { convert(thread, kI32) / 3; }, "'divide'"));
  EXPECT_TRUE(test::throws<InternalError>([&] { builder.store(data, thread, thread); }, "'store'"));
  EXPECT_TRUE(test::throws<InternalError>([&] { builder.load(7, thread); }, "no buffer7"));
  EXPECT_TRUE(test::throws<InternalError>([&] { thread + 0.5; }, "not a value of u32"));
}

TEST(IrVerifier, RefusesBrokenKernels) {
  const auto refuses = [](void (*spoil)(Kernel&), const char* words) {
    Kernel kernel = guarded_store(3);
    spoil(kernel);
    return test::throws<InternalError>([&] { verify(kernel); }, words);
  };
  EXPECT_TRUE(refuses([](Kernel& k) { k.instructions.pop_back(); }, "never closed"));
  EXPECT_TRUE(refuses([](Kernel& k) { k.instructions.back().opcode = Opcode::EndLoop; },
                      "nothing to close"));
  EXPECT_TRUE(refuses([](Kernel& k) { k.buffers[0].written = false; }, "'store'"));
  EXPECT_TRUE(refuses([](Kernel& k) { k.name = "two words"; }, "identifier"));
  EXPECT_TRUE(refuses([](Kernel& k) { k.buffers.resize(kMaxBuffers + 1); }, "limits"));
}

TEST(IrKernel, BytesAreEqualExactlyWhenKernelsAre) {
  EXPECT_EQ(serialize(guarded_store(3)), serialize(guarded_store(3)));
  EXPECT_NE(serialize(guarded_store(3)), serialize(guarded_store(4)));
}

}  // namespace
}  // namespace winesap::gpu::ir
