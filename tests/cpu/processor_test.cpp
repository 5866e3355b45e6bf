/// What is read of the chip, from made-up Macs and Linux machines.
#include "platform/processor.hpp"

#include <gtest/gtest.h>

#include <map>

#include "platform/memory.hpp"
#include "support/disk_cache.hpp"
#include "support/paths.hpp"

namespace winesap {
namespace {

using Values = std::map<std::string, std::string>;

template <class T>
std::string raw(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string terminated(const std::string& words) { return words + '\0'; }

Processor read_mac(const Values& values) {
  return read_mac_processor([&](const std::string& name) -> std::optional<std::string> {
    if (!values.contains(name)) return std::nullopt;
    return values.at(name);
  });
}

Processor read_linux(const Values& files) {
  const test::TemporaryDirectory root;
  for (const auto& [path, content] : files) EXPECT_TRUE(replace_file(root / path, content));
  return read_linux_processor(root.path());
}

Values apple_chip() {
  return {{"machdep.cpu.brand_string", terminated("Apple M1 Pro")},
          {"hw.optional.arm64", raw(1)},
          {"hw.memsize", raw(16ULL << 30U)},
          {"hw.physicalcpu", raw(10)},
          {"hw.nperflevels", raw(2)},
          {"hw.perflevel0.name", terminated("Performance")},
          {"hw.perflevel0.physicalcpu", raw(8)},
          {"hw.perflevel1.name", terminated("Efficiency")},
          {"hw.perflevel1.physicalcpu", raw(2)}};
}

TEST(MacProcessor, LeavesOutEfficiencyCores) {
  const Processor chip = read_mac(apple_chip());
  EXPECT_EQ(chip.name, "Apple M1 Pro");
  EXPECT_EQ(chip.mac_kind, MacKind::AppleSilicon);
  EXPECT_FALSE(chip.is_translated);
  EXPECT_EQ(chip.usable_cores, 8);
  EXPECT_EQ(chip.efficiency_cores, 2);
  EXPECT_EQ(chip.usable_memory_bytes, 16ULL << 30U);
}

TEST(MacProcessor, UsesASecondLevelThatIsFast) {
  Values values = apple_chip();
  values["hw.perflevel0.name"] = terminated("Super");
  values["hw.perflevel1.name"] = terminated("Performance");
  EXPECT_EQ(read_mac(values).usable_cores, 10);
}

TEST(MacProcessor, TellsRosettaFromIntel) {
  Values values{{"machdep.cpu.brand_string", terminated("Intel(R) Core(TM) i5")},
                {"hw.physicalcpu", raw(4)}};
  EXPECT_EQ(read_mac(values).mac_kind, MacKind::Intel);
  EXPECT_EQ(read_mac(values).usable_cores, 4);
  values["sysctl.proc_translated"] = raw(1);
  EXPECT_EQ(read_mac(values).mac_kind, MacKind::AppleSilicon);
  EXPECT_TRUE(read_mac(values).is_translated);
}

/// Four cores with two hardware threads each.
Values linux_machine() {
  Values files{{"proc/cpuinfo", "processor\t: 0\nmodel name\t: Some Chip\n"},
               {"proc/meminfo", "MemTotal:  8192 kB\n"},
               {"proc/self/status", "Cpus_allowed:\tff\nCpus_allowed_list:\t0-63\n"},
               {"sys/devices/system/cpu/online", "0-7\n"}};
  for (int cpu = 0; cpu < 8; ++cpu) {
    files["sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list"] =
        std::to_string(cpu % 4) + "," + std::to_string(cpu % 4 + 4) + "\n";
  }
  return files;
}

TEST(LinuxProcessor, CountsTheCoresThatItMayUse) {
  Values files = linux_machine();
  EXPECT_EQ(read_linux(files).name, "Some Chip");
  EXPECT_EQ(read_linux(files).usable_cores, 4);
  EXPECT_EQ(read_linux(files).usable_memory_bytes, 8U << 20U);
  files["proc/self/status"] = "Cpus_allowed_list:\t0-1,4\n";
  EXPECT_EQ(read_linux(files).usable_cores, 2);
}

TEST(LinuxProcessor, LeavesOutEfficiencyCores) {
  Values files{{"proc/self/status", "Cpus_allowed_list:\t0-2\n"},
               {"sys/devices/system/cpu/cpu0/cpu_capacity", "450\n"},
               {"sys/devices/system/cpu/cpu1/cpu_capacity", "1000\n"},
               {"sys/devices/system/cpu/cpu2/cpu_capacity", "1024\n"}};
  EXPECT_EQ(read_linux(files).usable_cores, 2);
  EXPECT_EQ(read_linux(files).efficiency_cores, 1);
}

TEST(LinuxProcessor, KeepsToTheLimitsOfEveryGroupAboveIt) {
  Values files = linux_machine();
  files["proc/self/cgroup"] = "0::/jobs/one\n";
  files["sys/fs/cgroup/jobs/one/cpu.max"] = "max 100000\n";
  files["sys/fs/cgroup/jobs/one/memory.max"] = "4096\n";
  files["sys/fs/cgroup/jobs/cpu.max"] = "250000 100000\n";
  files["sys/fs/cgroup/memory.max"] = "max\n";
  EXPECT_EQ(read_linux(files).usable_cores, 2);
  EXPECT_EQ(read_linux(files).usable_memory_bytes, 4096U);
  files["sys/fs/cgroup/cpu/cpu.cfs_quota_us"] = "50000\n";
  files["sys/fs/cgroup/cpu/cpu.cfs_period_us"] = "100000\n";
  EXPECT_EQ(read_linux(files).usable_cores, 1);
}

TEST(AvailableMemory, IsTheLeastThatTheSystemAndTheGroupsHaveFree) {
  const test::TemporaryDirectory root;
  EXPECT_FALSE(read_linux_available_bytes(root.path()));
  replace_file(root / "proc/meminfo", "MemTotal: 8192 kB\nMemAvailable:  100 kB\n");
  EXPECT_EQ(read_linux_available_bytes(root.path()), 102400U);
  replace_file(root / "proc/self/cgroup", "0::/jobs/one\n");
  replace_file(root / "sys/fs/cgroup/jobs/memory.max", "9000\n");
  replace_file(root / "sys/fs/cgroup/jobs/memory.current", "8000\n");
  replace_file(root / "sys/fs/cgroup/jobs/memory.stat",
               "anon 5\ninactive_file 30\nactive_file 4\n");
  EXPECT_EQ(read_linux_available_bytes(root.path()), 1034U);

  const auto mac = [](const std::string& name) {
    return std::optional(name == "hw.memsize" ? raw(8000ULL) : raw(25));
  };
  EXPECT_EQ(read_mac_available_bytes(mac), 2000U);
}

TEST(Processor, HasACoreWhenNothingIsKnown) {
  EXPECT_GE(read_linux({}).usable_cores, 1);
  EXPECT_EQ(read_mac({}).usable_cores, 1);
  EXPECT_GT(processor().usable_memory_bytes, 0U);
}

}  // namespace
}  // namespace winesap
