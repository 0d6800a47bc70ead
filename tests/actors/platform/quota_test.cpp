#include <gtest/gtest.h>

#include <filesystem>
#include <map>

#include "cli/process.hpp"
#include "platform/platform.hpp"

namespace tickferry::test {
namespace {

std::size_t cores_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const ScratchFolder folder;
  const std::filesystem::path root = folder.path("");
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root / name).parent_path());
    static_cast<void>(folder.write(name, text + "\n"));
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return detail::platform::cores_in_quota(root);
}

TEST(Quota, IsTheLowestOfTheGroupAndThoseAboveIt) {
  const std::string service = "0::/games.slice/zone:1.service";
  EXPECT_EQ(cores_with(service, {{"games.slice/cpu.max", "250000 100000"},
                                 {"games.slice/zone:1.service/cpu.max", "max 100000"}}),
            3U);
  EXPECT_EQ(cores_with(service, {{"games.slice/cpu.max", "400000 100000"},
                                 {"games.slice/zone:1.service/cpu.max", "50000 100000"}}),
            1U);
  EXPECT_EQ(cores_with(service, {{"other.slice/cpu.max", "100000 100000"}}), SIZE_MAX);
}

TEST(Quota, IsFoundUnderVersionOneAndInAContainer) {
  const std::string groups = "5:cpuset:/pinned\n4:cpu,cpuacct:/docker/abc\n0::/";
  EXPECT_EQ(cores_with(groups, {{"cpu/docker/cpu.cfs_quota_us", "200000"},
                                {"cpu/docker/cpu.cfs_period_us", "100000"},
                                {"cpu/pinned/cpu.cfs_quota_us", "100000"},
                                {"cpu/pinned/cpu.cfs_period_us", "100000"}}),
            2U);
  EXPECT_EQ(cores_with(groups, {{"cpu/cpu.cfs_quota_us", "200000"}, {"cpu/cpu.cfs_period_us", "100000"}}),
            2U);
  EXPECT_EQ(cores_with("0::/", {{"cpu.max", "200000 100000"}}), 2U);
}

}  // namespace
}  // namespace tickferry::test
