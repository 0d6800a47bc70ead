// The rules about what may include what.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/paths.hpp"
#include "support/shared_files.hpp"

namespace tickferry {
namespace {

namespace fs = std::filesystem;
using test::read_file;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

const fs::path root{test::source_path()};

const std::map<std::string, std::set<std::string>> may_use{
    {"peers", {"peers"}},
    {"bridge", {"bridge"}},
    {"config", {"config", "peers", "bridge"}},
    {"actors", {"actors", "config", "peers", "bridge"}}};

/// The folders of actors/src, top to bottom.
const std::vector<std::string> folders{"bedrock", "entry",      "splice",  "remote",  "http", "framework",
                                       "runtime", "monitoring", "game",    "offload", "loop", "core",
                                       "observe", "net",        "support", "platform"};

/// Its place in `folders`, or their count for a path that starts with none of them.
std::size_t level_of(const fs::path& path) {
  return static_cast<std::size_t>(std::find(folders.begin(), folders.end(), path.begin()->string()) -
                                  folders.begin());
}

std::vector<std::string> includes_in(const std::string& source) {
  std::vector<std::string> names;
  std::istringstream lines{source};
  std::array<char, 256> name{};
  for (std::string line; std::getline(lines, line);) {
    if (std::sscanf(line.c_str(), R"( # include %*[<"]%255[^>"])", name.data()) == 1)
      names.emplace_back(name.data());
  }
  return names;
}

std::string module_of_header(const std::string& name) {
  for (const auto& [module, allowed] : may_use) {
    const fs::path folder = root / module / "include";
    if (fs::exists(folder / name) || fs::exists(folder / (name + ".in"))) return module;
  }
  return fs::exists(root / "actors/c/include" / name) ? "actors" : "";
}

/// `file` is relative to the repository.
std::vector<std::string> forbidden_includes(const fs::path& file, const std::string& source) {
  static const std::set<std::string> threads_and_clocks{"thread", "chrono", "future", "condition_variable"};
  const std::string module = file.begin()->string();
  const bool is_public = *std::next(file.begin()) == "include";
  const fs::path in_src = file.lexically_relative("actors/src");
  const bool is_layered = *in_src.begin() != "..";
  const bool may_use_caf = in_src.parent_path() == "framework" || in_src.parent_path() == "remote" ||
                           file == "actors/include/tickferry/caf.hpp" ||
                           file == "actors/include/tickferry/detail/caf_routes.hpp";
  std::vector<std::string> forbidden;
  for (const std::string& name : includes_in(source)) {
    const bool standard = name.find_first_of("./") == std::string::npos;
    const bool caf =
        name.starts_with("caf/") || name == "tickferry/caf.hpp" || name == "tickferry/detail/caf_routes.hpp";
    bool allowed = !name.starts_with("../") || (module == "actors" && !is_layered);
    if (caf) {
      allowed = may_use_caf;
    } else if (name.starts_with("tickferry/")) {
      allowed = may_use.at(module).contains(module_of_header(name));
    } else if (standard) {
      allowed = module != "peers" || !threads_and_clocks.contains(name);
    } else if (is_public) {
      allowed = name == "intrin.h";  // the compiler's own
    } else if (is_layered && level_of(name) < folders.size()) {
      allowed = level_of(name) >= level_of(in_src) && name.find("..") == std::string::npos;
    } else if (module == "bridge") {
      allowed = allowed && (name == "cxxabi.h" || (name == "poll.h" && file.stem() == "standard_error") ||
                            (name == "windows.h" && file.stem() == "process_exit") ||
                            fs::exists(root / file.parent_path() / name));
    }
    if (!allowed) forbidden.push_back(name);
  }
  return forbidden;
}

TEST(Layout, EveryModuleIncludesOnlyWhatItMay) {
  std::size_t files = 0;
  for (const auto& [module, allowed] : may_use) {
    for (const auto& entry : fs::recursive_directory_iterator{root / module}) {
      if (entry.path().extension() != ".hpp" && entry.path().extension() != ".cpp") continue;
      ++files;
      const fs::path file = entry.path().lexically_relative(root);
      EXPECT_THAT(forbidden_includes(file, read_file(entry.path())), IsEmpty()) << file;
    }
  }
  EXPECT_GT(files, 100U);
}

/// The files under `folder` whose text has `word`.
std::vector<std::string> files_with(const std::string& word, const fs::path& folder) {
  std::vector<std::string> found;
  for (const auto& entry : fs::recursive_directory_iterator{root / folder}) {
    if (entry.is_regular_file() && read_file(entry.path()).find(word) != std::string::npos)
      found.push_back(entry.path().lexically_relative(root).generic_string());
  }
  return found;
}

TEST(Layout, OnlyThePlatformFolderOfTheRuntimeAsksWhichSystemThisIs) {
  for (const char* word : {"_WIN", "__linux"})
    EXPECT_THAT(files_with(word, "actors/src"), Each(testing::StartsWith("actors/src/platform/")));
}

TEST(Layout, TheCoreTheLoopAndTheGameThreadNameNoFormatAndHaveNoFriend) {
  for (const char* folder : {"peers/src/core", "actors/src/core", "actors/src/loop", "actors/src/game"}) {
    for (const char* word : {" Format::", "(Format::", "{Format::", "\"formats/", " friend "})
      EXPECT_THAT(files_with(word, folder), IsEmpty()) << word;
  }
  EXPECT_THAT(files_with(" Format::", "peers/src/formats"), testing::Not(IsEmpty()));
}

TEST(Layout, OnlyTheHeaderOfTasksBringsInCoroutines) {
  std::vector<std::string> found;
  for (const char* folder : {"actors/include", "bridge/include", "config/include", "peers/include"}) {
    for (const char* word : {"<coroutine>", "include \"tickferry/task.hpp", "/task_promise.hpp\""}) {
      for (std::string& file : files_with(word, folder)) found.push_back(std::move(file));
    }
  }
  EXPECT_THAT(found, ElementsAre("bridge/include/tickferry/detail/task_promise.hpp",
                                 "bridge/include/tickferry/task.hpp"));
}

TEST(Layout, TheCoreHasNoThreadLockOrClock) {
  for (const char* word : {"<thread>", "<mutex>", "<atomic>", "read_clock", "now()"})
    EXPECT_THAT(files_with(word, "actors/src/core"), IsEmpty()) << word;
}

TEST(Layout, NoFolderHasOverThirtyFiles) {
  std::map<fs::path, std::size_t> counts;
  for (const char* top : {"actors", "bridge", "config", "docs", "peers", "tests"}) {
    for (fs::recursive_directory_iterator entry{root / top}; entry != fs::end(entry); ++entry) {
      const fs::path name = entry->path().filename();
      if (name == "target" || name == "node_modules") entry.disable_recursion_pending();
      if (entry->is_regular_file()) ++counts[entry->path().parent_path()];
    }
  }
  EXPECT_THAT(counts, Each(testing::Pair(testing::_, testing::Le(30U))));
}

TEST(Layout, TheCheckSeesEachKindOfBreach) {
  EXPECT_THAT(forbidden_includes("peers/include/tickferry/x.hpp", "#include <span>\n#include <lz4.h>"),
              ElementsAre("lz4.h"));
  EXPECT_THAT(forbidden_includes("actors/include/tickferry/x.hpp", "# include \"tickferry/caf.hpp\""),
              ElementsAre("tickferry/caf.hpp"));
  EXPECT_THAT(forbidden_includes("peers/src/x.cpp", "#include \"tickferry/clock.hpp\"\n#include <thread>"),
              ElementsAre("tickferry/clock.hpp", "thread"));
  EXPECT_THAT(forbidden_includes("config/src/x.cpp", "#include <tickferry/runtime.hpp>"),
              ElementsAre("tickferry/runtime.hpp"));
  EXPECT_THAT(forbidden_includes("bridge/src/x.cpp", "#include <spdlog/logger.h>"),
              ElementsAre("spdlog/logger.h"));
  EXPECT_THAT(forbidden_includes("actors/src/game/x.cpp", "#include <caf/all.hpp>"),
              ElementsAre("caf/all.hpp"));
  EXPECT_THAT(forbidden_includes("actors/src/loop/x.cpp", R"(#include "loop/report.hpp"
                                                              #include "game/session.hpp"
                                                              #include "../game/session.hpp"
                                                              #include "loop/../game/session.hpp")"),
              ElementsAre("game/session.hpp", "../game/session.hpp", "loop/../game/session.hpp"));
}

TEST(Layout, TheRuntimesSourceIsInTheOrderedFoldersAndItsTestsMirrorThem) {
  std::vector<std::string> found;
  for (const auto& entry : fs::directory_iterator{root / "actors/src"})
    found.push_back(entry.path().filename().string());
  EXPECT_THAT(found, testing::UnorderedElementsAreArray(folders));
  for (const auto& entry : fs::recursive_directory_iterator{root / "tests/actors"}) {
    if (!entry.path().string().ends_with("_test.cpp")) continue;
    EXPECT_LT(level_of(entry.path().lexically_relative(root / "tests/actors")), folders.size())
        << entry.path();
  }
}

TEST(Architecture, NamesOnlyFilesThatExist) {
  const std::string page = read_file(root / "docs/architecture.md");
  std::istringstream pieces{page};
  std::size_t named = 0;
  for (std::string name; std::getline(pieces, name, '`');) {
    if (!name.ends_with(".cpp") && !name.ends_with(".hpp")) continue;
    ++named;
    EXPECT_TRUE(fs::exists(root / "actors/src" / name) || fs::exists(root / name) ||
                !module_of_header(name).empty())
        << name;
  }
  EXPECT_GT(named, 20U);
}

}  // namespace
}  // namespace tickferry
