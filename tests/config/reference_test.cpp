// Keeps the example file and the manual in step with the code's keys and defaults.
#include <fstream>
#include <sstream>

#include "config/refusal.hpp"
#include "support/paths.hpp"

namespace tickferry::test {
namespace {

using testing::UnorderedElementsAreArray;
using Lines = std::vector<std::string>;

std::string contents(const std::string& path) {
  const std::ifstream in{source_path(path)};
  EXPECT_TRUE(in.is_open()) << path;
  std::ostringstream text;
  text << in.rdbuf();
  return text.str();
}

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream in{text};
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

/// "table.key = value" for each setting, those that are commented out included.
Lines settings_in(const std::string& toml) {
  Lines settings;
  std::string table;
  for (std::string line : lines_of(toml)) {
    if (line.starts_with("# ")) line.erase(0, 2);
    line = line.substr(0, line.find('#'));
    line.erase(line.find_last_not_of(' ') + 1);
    if (line.starts_with('[')) table = line.substr(1, line.size() - 2) + '.';
    if (line.find(" = ") != std::string::npos) settings.push_back(table + line);
  }
  return settings;
}

Lines defaults(const std::string& pool, const std::string& site, const std::string& listener) {
  Config config;
  config.pools[pool];
  config.sites[site];
  config.listeners[listener];
  Lines settings = settings_in(config.to_toml());
  const std::string site_key = "listeners." + listener + ".site = ";  // to_toml() has filled it in
  std::replace(settings.begin(), settings.end(), site_key + '"' + site + '"', site_key + R"("")");
  return settings;
}

/// The same form, from table rows that start "| `table.key` | `value` |".
Lines settings_on_page(const std::string& path) {
  Lines settings;
  for (const std::string& line : lines_of(contents(path))) {
    const std::size_t middle = line.find("` | `");
    if (!line.starts_with("| `") || middle == std::string::npos) continue;
    const std::size_t value = middle + 5;
    settings.push_back(line.substr(3, middle - 3) + " = " +
                       line.substr(value, line.find('`', value) - value));
  }
  return settings;
}

std::string fenced(const std::string& page, const std::string& language) {
  const std::size_t start = page.find('\n', page.find("```" + language)) + 1;
  return page.substr(start, page.find("```", start) - start);
}

TEST(ConfigReference, TheExampleShowsEveryKeyAtItsDefault) {
  EXPECT_EQ(Config::load(source_path("config/example.toml")).effective(), Config{}.effective());
  EXPECT_THAT(settings_in(contents("config/example.toml")),
              UnorderedElementsAreArray(defaults("bulk", "main", "players")));
}

TEST(ConfigReference, TheManualListsEveryKeyOnceWithItsDefault) {
  Lines listed = settings_on_page("docs/configuration.md");
  EXPECT_THAT(listed, testing::Each(testing::Not(testing::StartsWith("limits."))));
  const Lines limits = settings_on_page("docs/limits.md");
  listed.insert(listed.end(), limits.begin(), limits.end());
  for (const std::string& setting : settings_on_page("docs/configuration.md")) {  // one table stands for both
    if (setting.starts_with("simulate.") && !setting.starts_with("simulate.new_address_every"))
      listed.push_back("listeners.NAME." + setting);
  }
  EXPECT_THAT(listed, UnorderedElementsAreArray(defaults("NAME", "NAME", "NAME")));
}

TEST(ConfigReference, TheManualsSamplesAreTrue) {
  const std::string page = contents("docs/configuration.md");
  EXPECT_EQ(Config::parse(fenced(page, "toml")).pools.at("bulk").threads, 2U);
  const ConfigError error = refusal_of("[network]\ntreads = 2\n\n[sites.main]\nbudget = 2");
  EXPECT_EQ(fenced(page, "text"), std::string{ConfigError("server.toml", error.problems()).what()} + '\n');
}

}  // namespace
}  // namespace tickferry::test
