// From TOML to a Config.
#include <algorithm>
#include <charconv>

#include "checks.hpp"
#include "schema.hpp"
#include "source_text.hpp"
#include "text.hpp"

namespace tickferry::settings {
namespace {

bool is_table(const Node& node) { return node.kind == Node::Kind::table; }

std::vector<std::string> keys_of(const Table& table) {
  std::vector<std::string> keys;
  keys.reserve(table.settings.size() + table.inner.size());
  for (const Setting& setting : table.settings) keys.push_back(setting.name);
  for (const Table& inner : table.inner) keys.push_back(inner.path.substr(table.path.size() + 1));
  return keys;
}

/// For a name that the schema does not have. `table` is null at the top of the file.
std::string advice_on(const Node& node, const Table* table) {
  if (lower_case(node.name) == "token") {
    return "a token must not stand in the configuration; put it in a file and set token_file, or in an "
           "environment variable and set token_env";
  }
  Config sample;
  sample.pools["NAME"];
  sample.sites["NAME"];
  sample.listeners["NAME"];
  std::vector<std::string> tables;
  std::vector<std::string> keys;
  std::map<std::string, std::vector<std::string>> homes;  // of each key
  for (const Table& known : tables_of(sample)) {
    const std::string top = known.path.substr(0, known.path.find('.'));
    if (tables.empty() || tables.back() != top) tables.push_back(top);
    if (is_table(node)) continue;  // it is no key that has strayed
    for (const Setting& setting : known.settings) {
      keys.push_back(setting.name);
      homes[setting.name].push_back('[' + known.path + ']');
    }
  }
  if (homes.contains(node.name))
    return "unknown key here; " + node.name + " belongs in " + one_of(homes[node.name]);

  const bool at_top = table == nullptr;
  const std::string what = at_top && is_table(node) ? "unknown table" : "unknown key";
  const std::vector<std::string> allowed = at_top ? tables : keys_of(*table);
  if (const std::string meant = nearest(node.name, allowed); !meant.empty())
    return what + "; did you mean " + (at_top ? '[' + meant + ']' : meant) + "?";
  if (const std::string meant = nearest(node.name, keys); !meant.empty())
    return what + "; did you mean " + meant + " in " + one_of(homes[meant]) + "?";
  return what + (at_top ? "; a table is one of " : "; here a key is one of ") + one_of(allowed);
}

bool expect_table(const Node& node, const std::string& path, const std::string& header, Report& report) {
  if (!is_table(node)) report.add(path, "expected a table; write [" + header + "], with its keys below it");
  return is_table(node);
}

/// Gives `visit` each entry of the table at `path`, with its dotted key.
void for_each_entry(const Node& table, const std::string& path, Report& report, const auto& visit) {
  for (const Node& node : table.children) {
    if (report.full()) return;
    const std::string key = dotted(path, node.name);
    report.locate(key, node.line);
    visit(node, key);
  }
}

void read_table(const Node& from, const Table& table, Report& report) {
  if (!expect_table(from, table.path, table.path, report)) return;
  for_each_entry(from, table.path, report, [&](const Node& node, const std::string& key) {
    for (const Table& inner : table.inner) {
      if (inner.path == key) return read_table(node, inner, report);
    }
    const auto setting = std::find_if(table.settings.begin(), table.settings.end(),
                                      [&](const Setting& known) { return known.name == node.name; });
    if (setting == table.settings.end()) return report.add(key, advice_on(node, &table));
    if (const std::string fault = setting->read(node); !fault.empty())
      report.add(key, setting->explain(fault));
  });
}

void read_named(const Node& group, auto& entries, const auto& table_of, Report& report) {
  const std::string header = group.name + ".NAME";
  if (!expect_table(group, group.name, header, report)) return;
  for_each_entry(group, group.name, report, [&](const Node& node, const std::string& path) {
    if (expect_table(node, path, header, report))
      read_table(node, table_of(node.name, entries[node.name]), report);
  });
}

void read_packet_types(const Node& from, std::map<std::uint16_t, std::string>& names, Report& report) {
  if (!expect_table(from, from.name, from.name, report)) return;
  for_each_entry(from, from.name, report, [&](const Node& node, const std::string& key) {
    const bool is_hex = node.name.starts_with("0x") || node.name.starts_with("0X");
    const char* const end = node.name.data() + node.name.size();
    std::uint16_t type = 0;
    const auto [stop, error] =
        std::from_chars(node.name.data() + (is_hex ? 2 : 0), end, type, is_hex ? 16 : 10);
    if (error != std::errc{} || stop != end || type >= packet_type_count)
      return report.add(
          key, R"(a key here is a packet type, 0 to 1023, and its value the name: 19 = "move_player")");
    if (names.contains(type)) return report.add(key, "type " + std::to_string(type) + " is named twice");
    // Checked here, where the key is known as it was spelt.
    std::string name;
    const Setting setting = packet_type_name(type, name);
    std::string fault = setting.read(node);
    if (fault.empty()) fault = setting.check();
    if (!fault.empty()) return report.add(key, setting.explain(fault));
    names[type] = name;
  });
}

/// Reports unknown keys and wrong types. Ranges, and rules between keys, are left to check().
Config read_tables(const Node& root, Report& report) {
  Config config;
  const std::vector<Table> tables = tables_of(config);
  for_each_entry(root, {}, report, [&](const Node& node, const std::string& path) {
    if (path == "packet_types") return read_packet_types(node, config.packet_types, report);
    if (path == "pools") return read_named(node, config.pools, pool_table, report);
    if (path == "sites") return read_named(node, config.sites, site_table, report);
    if (path == "listeners") return read_named(node, config.listeners, listener_table, report);
    for (const Table& table : tables) {
      if (table.path == path) return read_table(node, table, report);
    }
    report.add(path, advice_on(node, nullptr));
  });
  return config;
}

/// The table at a dotted `path`; the document itself for an empty one.
const Node& select_table(const Node& document, std::string_view path, std::string_view source) {
  const Node* table = &document;
  for (std::size_t start = 0; !path.empty() && start <= path.size();) {
    const std::size_t end = std::min(path.find('.', start), path.size());
    const std::string_view name = path.substr(start, end - start);
    const std::string key = printable(path.substr(0, end));
    const auto& children = table->children;
    const auto found =
        std::find_if(children.begin(), children.end(), [&](const Node& node) { return node.name == name; });
    if (found == children.end()) {
      std::vector<std::string> present;
      for (const Node& node : children) {
        if (is_table(node)) present.push_back(node.name);
      }
      const std::string meant = nearest(name, present);
      const std::string advice =
          meant.empty() ? "; an empty one gives the defaults" : "; the nearest is " + excerpt(meant);
      throw ConfigError{source, {{table->line, key, "there is no such table" + advice}}};
    }
    if (!is_table(*found)) throw ConfigError{source, {{found->line, key, "expected a table"}}};
    table = &*found;
    start = end + 1;
  }
  return *table;
}

Config read_config(std::string_view text, std::string_view table, std::string_view source) {
  const Node document = parse_document(text, source);
  Report report{table};
  Config config = read_tables(select_table(document, table, source), report);
  check(config, report);
  report.throw_if_any(source);
  return config;
}

}  // namespace
}  // namespace tickferry::settings

namespace tickferry {

Config Config::load(const std::filesystem::path& file, std::string_view table) {
  return settings::read_config(settings::read_source(file), table, file.string());
}

Config Config::parse(std::string_view toml, std::string_view table) {
  return settings::read_config(toml, table, {});
}

}  // namespace tickferry
