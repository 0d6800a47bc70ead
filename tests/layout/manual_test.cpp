// That the README and the manual show real code, and that their links lead somewhere.
#include <gmock/gmock.h>

#include <cctype>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/paths.hpp"
#include "support/shared_files.hpp"

namespace tickferry::manual {
namespace {

namespace fs = std::filesystem;
using test::read_file;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

const fs::path root{test::source_path()};

/// Their paths from docs/.
std::set<std::string> pages() {
  std::set<std::string> names;
  for (const auto& entry : fs::recursive_directory_iterator{root / "docs"}) {
    if (entry.path().extension() == ".md")
      names.insert(entry.path().lexically_relative(root / "docs").generic_string());
  }
  return names;
}

/// The lines outside fenced code.
std::vector<std::string> prose_of(const std::string& markdown) {
  std::vector<std::string> prose;
  std::istringstream lines{markdown};
  bool fenced = false;
  for (std::string line; std::getline(lines, line);) {
    if (const auto start = line.find_first_not_of(' '); start != line.npos && line.find("```") == start) {
      fenced = !fenced;
    } else if (!fenced) {
      prose.push_back(line);
    }
  }
  return prose;
}

/// The targets of links and images, but for those in code and those to other sites.
std::vector<std::string> links_in(const std::string& markdown) {
  std::vector<std::string> links;
  bool in_code = false;
  for (const std::string& line : prose_of(markdown)) {
    if (line.empty()) in_code = false;
    for (std::size_t at = 0; at < line.size(); ++at) {
      if (line[at] == '`') in_code = !in_code;
      if (in_code || line.compare(at, 2, "](") != 0) continue;
      const std::string target = line.substr(at + 2, line.find_first_of(") ", at) - at - 2);
      if (target.find("://") == target.npos) links.push_back(target);
    }
  }
  return links;
}

/// What GitHub makes of the headings: lower case, with no punctuation, and a number after a repeat.
std::set<std::string> anchors_in(const std::string& markdown) {
  std::set<std::string> anchors;
  for (const std::string& line : prose_of(markdown)) {
    const std::size_t level = line.find_first_not_of('#');
    if (level == 0 || level == line.npos || line[level] != ' ') continue;
    std::string anchor;
    for (const char letter : line.substr(level + 1)) {
      const auto byte = static_cast<unsigned char>(letter);
      if (letter == ' ') anchor += '-';
      if (std::isalnum(byte) != 0 || letter == '-' || letter == '_')
        anchor += static_cast<char>(std::tolower(byte));
    }
    std::string unique = anchor;
    for (int repeat = 1; !anchors.insert(unique).second; ++repeat)
      unique = anchor + '-' + std::to_string(repeat);
  }
  return anchors;
}

/// `folder` is where the page with this text stands.
std::vector<std::string> broken_links(const fs::path& folder, const std::string& markdown) {
  std::vector<std::string> broken;
  for (const std::string& link : links_in(markdown)) {
    const std::size_t hash = link.find('#');
    const fs::path file = (folder / link.substr(0, hash)).lexically_normal();
    bool resolves = !link.empty() && *file.lexically_relative(root).begin() != ".." && fs::exists(file);
    if (resolves && hash != link.npos) {
      resolves = (hash == 0 || file.extension() == ".md") &&
                 anchors_in(hash == 0 ? markdown : read_file(file)).contains(link.substr(hash + 1));
    }
    if (!resolves) broken.push_back(link);
  }
  return broken;
}

TEST(Manual, EveryLinkAndAnchorResolves) {
  std::vector<fs::path> files{root / "README.md"};
  for (const std::string& page : pages()) files.push_back(root / "docs" / page);
  std::size_t links = 0;
  for (const fs::path& file : files) {
    const std::string text = read_file(file);
    links += links_in(text).size();
    EXPECT_THAT(broken_links(file.parent_path(), text), IsEmpty()) << file;
  }
  EXPECT_GT(links, 100U);
}

TEST(Manual, TheLinkCheckSeesEachKindOfBreak) {
  EXPECT_THAT(broken_links(root / "docs", R"(# Here
[a](#here) [b](../README.md#limits) [c](examples) [d](https://example.invalid/) `[e](code.md)`
[f](gone.md) ![g](gone.png) [h](#elsewhere) [i](../README.md#gone) [j](#in-code) [k](../..) [l](demo.sh#x)
```sh
# In code
[m](fenced.md)
```
)"),
              ElementsAre("gone.md", "gone.png", "#elsewhere", "../README.md#gone", "#in-code", "../..",
                          "demo.sh#x"));
  EXPECT_THAT(anchors_in("# With `libc++`, too\n## 1. Self-made\n## Twice\n### Twice\n#not"),
              UnorderedElementsAre("with-libc-too", "1-self-made", "twice", "twice-1"));
}

TEST(Readme, ListsEveryPageInItsTable) {
  const std::string readme = read_file(root / "README.md");
  const std::vector<std::string> table = links_in(readme.substr(readme.find("\n## Manual\n")));
  for (const std::string& page : pages()) EXPECT_THAT(table, Contains("docs/" + page));
}

TEST(Readme, ShowsTheExampleThatIsCompiled) {
  EXPECT_THAT(read_file(root / "README.md"),
              HasSubstr("```cpp\n" + read_file(root / "docs/examples/quick_start.cpp") + "```"));
}

TEST(Manual, ShowsThePluginThatIsLoaded) {
  EXPECT_THAT(read_file(root / "docs/bedrock/splicing.md"),
              HasSubstr("```cpp\n" + read_file(root / "docs/examples/bedrock_plugin/plugin.cpp") + "```"));
}

}  // namespace
}  // namespace tickferry::manual
