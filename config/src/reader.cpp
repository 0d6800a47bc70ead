#include "reader.hpp"

#include <algorithm>
#include <charconv>

#include "schema.hpp"
#include "text.hpp"

namespace tickferry::settings {
namespace {

bool is_table(const Node& node) { return node.kind == Node::Kind::table; }

std::vector<std::string> keys_of(const Table& table) {
  std::vector<std::string> keys;
  keys.reserve(table.settings.size());
  for (const Setting& setting : table.settings) keys.push_back(setting.name);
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
  std::vector<std::string> tables;
  std::vector<std::string> keys;
  std::map<std::string, std::vector<std::string>> homes;  // of each key
  for (const Table& known : tables_of(sample)) {
    tables.push_back(known.path.substr(0, known.path.find('.')));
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

class Reader {
 public:
  explicit Reader(Report& report) : report_{report} {}

  Config read(const Node& root) {
    Config config;
    const std::vector<Table> tables = tables_of(config);
    for (const Node& node : root.children) {
      if (report_.full()) break;
      const std::string path = dotted({}, node.name);
      report_.locate(path, node.line);
      const auto table =
          std::find_if(tables.begin(), tables.end(), [&](const Table& known) { return known.path == path; });
      if (path == "packet_types") {
        read_packet_types(node, config.packet_types);
      } else if (table != tables.end()) {
        read_table(node, *table);
      } else if (path == "pools") {
        read_named(node, config.pools, pool_table);
      } else if (path == "sites") {
        read_named(node, config.sites, site_table);
      } else {
        report_.add(path, advice_on(node, nullptr));
      }
    }
    return config;
  }

 private:
  bool expect_table(const Node& node, const std::string& path, const std::string& header) {
    if (!is_table(node))
      report_.add(path, "expected a table; write [" + header + "], with its keys below it");
    return is_table(node);
  }

  template <class Entry>
  void read_named(const Node& group, std::map<std::string, Entry>& entries,
                  Table (*describe)(const std::string&, Entry&)) {
    if (!expect_table(group, group.name, group.name + ".NAME")) return;
    for (const Node& node : group.children) {
      const std::string path = dotted(group.name, node.name);
      report_.locate(path, node.line);
      if (expect_table(node, path, group.name + ".NAME")) {
        read_table(node, describe(node.name, entries[node.name]));
      }
    }
  }

  void read_packet_types(const Node& from, std::map<std::uint16_t, std::string>& names) {
    if (!expect_table(from, from.name, from.name)) return;
    for (const Node& node : from.children) {
      if (report_.full()) return;
      const std::string key = dotted(from.name, node.name);
      report_.locate(key, node.line);
      const bool is_hex = node.name.starts_with("0x") || node.name.starts_with("0X");
      const char* const end = node.name.data() + node.name.size();
      std::uint16_t type = 0;
      const auto [stop, error] =
          std::from_chars(node.name.data() + (is_hex ? 2 : 0), end, type, is_hex ? 16 : 10);
      if (error != std::errc{} || stop != end || type >= packet_type_count) {
        report_.add(key,
                    R"(a key here is a packet type, 0 to 1023, and its value the name: 19 = "move_player")");
      } else if (names.contains(type)) {
        report_.add(key, "type " + std::to_string(type) + " is named twice");
      } else {
        // Checked here, where the key is known as it was spelt.
        std::string name;
        const Setting setting = packet_type_name(type, name);
        std::string fault = setting.read(node);
        if (fault.empty()) fault = setting.check();
        fault.empty() ? void(names[type] = name) : report_.add(key, setting.explain(fault));
      }
    }
  }

  void read_table(const Node& from, const Table& table) {
    if (!expect_table(from, table.path, table.path)) return;
    for (const Node& node : from.children) {
      if (report_.full()) return;
      const std::string key = dotted(table.path, node.name);
      report_.locate(key, node.line);
      const auto setting = std::find_if(table.settings.begin(), table.settings.end(),
                                        [&](const Setting& known) { return known.name == node.name; });
      if (setting == table.settings.end()) {
        report_.add(key, advice_on(node, &table));
      } else if (const std::string fault = setting->read(node); !fault.empty()) {
        report_.add(key, setting->explain(fault));
      }
    }
  }

  Report& report_;
};

}  // namespace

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

Config read(const Node& root, Report& report) { return Reader{report}.read(root); }

}  // namespace tickferry::settings
