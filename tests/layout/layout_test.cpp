// The rules about what may include what, and that the README shows real code.
#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/shared_files.hpp"

namespace tickferry {
namespace {

namespace fs = std::filesystem;
using test::read_file;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const fs::path root{TICKFERRY_SOURCE_DIR};

const std::map<std::string, std::set<std::string>> may_use{
    {"peers", {"peers"}},
    {"bridge", {"bridge"}},
    {"config", {"config", "peers", "bridge"}},
    {"actors", {"actors", "config", "peers", "bridge"}}};

std::vector<std::string> includes_in(const std::string& source) {
  static const std::regex directive{R"(\s*#\s*include\s*[<"]([^>"]+)[>"].*)"};
  std::vector<std::string> names;
  std::istringstream lines{source};
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("include") != std::string::npos && std::regex_match(line, match, directive))
      names.push_back(match[1]);
  }
  return names;
}

std::string module_of_header(const std::string& name) {
  for (const auto& [module, allowed] : may_use) {
    if (fs::exists(root / module / "include" / name)) return module;
  }
  return {};
}

/// `file` is relative to the repository.
std::vector<std::string> forbidden_includes(const fs::path& file, const std::string& source) {
  static const std::set<std::string> threads_and_clocks{"thread", "chrono", "future", "condition_variable"};
  const std::string module = file.begin()->string();
  const bool is_public = *std::next(file.begin()) == "include";
  const bool may_use_caf = file.parent_path() == "actors/src/framework" ||
                           file == "actors/include/tickferry/caf.hpp" ||
                           file == "actors/include/tickferry/detail/caf_routes.hpp";
  std::vector<std::string> forbidden;
  for (const std::string& name : includes_in(source)) {
    const bool standard = name.find_first_of("./") == std::string::npos;
    const bool caf =
        name.starts_with("caf/") || name == "tickferry/caf.hpp" || name == "tickferry/detail/caf_routes.hpp";
    bool allowed = !name.starts_with("../") || module == "actors";
    if (caf) {
      allowed = may_use_caf;
    } else if (name.starts_with("tickferry/")) {
      allowed = may_use.at(module).contains(module_of_header(name));
    } else if (standard) {
      allowed = module != "peers" || !threads_and_clocks.contains(name);
    } else if (is_public) {
      allowed = false;
    } else if (module == "bridge") {
      allowed = allowed && (name == "cxxabi.h" || fs::exists(root / file.parent_path() / name));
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
  EXPECT_THAT(forbidden_includes("actors/src/x.cpp", "#include <caf/all.hpp>"), ElementsAre("caf/all.hpp"));
}

TEST(Readme, ShowsTheExampleThatIsCompiled) {
  EXPECT_THAT(read_file(root / "README.md"),
              HasSubstr("```cpp\n" + read_file(root / "docs/examples/quick_start.cpp") + "```"));
}

TEST(Readme, LinksEveryPageOfTheManual) {
  const std::string readme = read_file(root / "README.md");
  for (const auto& page : fs::directory_iterator{root / "docs"}) {
    if (page.path().extension() != ".md") continue;
    EXPECT_THAT(readme, HasSubstr("(docs/" + page.path().filename().string() + ")"));
  }
}

}  // namespace
}  // namespace tickferry
