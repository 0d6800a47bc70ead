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

/// Advice on a name that the schema does not have.
class Adviser {
 public:
  Adviser() {
    sample_.pools["NAME"];
    sample_.sites["NAME"];
    tables_ = tables_of(sample_);
  }
  Adviser(const Adviser&) = delete;
  Adviser& operator=(const Adviser&) = delete;

  [[nodiscard]] std::string at_top(const Node& node) const {
    const std::string what = is_table(node) ? "unknown table" : "unknown key";
    if (std::string home = exact_home(node); !home.empty()) return home;
    if (const std::string meant = nearest(node.name, table_names()); !meant.empty()) {
      return what + "; did you mean [" + meant + "]?";
    }
    if (std::string home = likely_home(node); !home.empty()) return home;
    return what + "; a table is one of " + one_of(table_names());
  }

  [[nodiscard]] std::string in(const Table& table, const Node& node) const {
    if (std::string home = exact_home(node); !home.empty()) return home;
    if (const std::string meant = nearest(node.name, keys_of(table)); !meant.empty()) {
      return "unknown key; did you mean " + meant + "?";
    }
    if (std::string home = likely_home(node); !home.empty()) return home;
    return "unknown key; here a key is one of " + one_of(keys_of(table));
  }

 private:
  [[nodiscard]] std::vector<std::string> table_names() const {
    std::vector<std::string> names;
    names.reserve(tables_.size());
    for (const Table& table : tables_) names.push_back(table.path.substr(0, table.path.find('.')));
    return names;
  }

  [[nodiscard]] std::string homes_of(const std::string& key) const {
    std::vector<std::string> homes;
    for (const Table& table : tables_) {
      const auto keys = keys_of(table);
      if (std::find(keys.begin(), keys.end(), key) != keys.end()) homes.push_back('[' + table.path + ']');
    }
    return one_of(homes);
  }

  [[nodiscard]] std::string exact_home(const Node& node) const {
    if (lower_case(node.name) == "token") {
      return "a token must not stand in the configuration; put it in a file and set token_file, or in an "
             "environment variable and set token_env";
    }
    const std::string homes = is_table(node) ? "" : homes_of(node.name);
    return homes.empty() ? "" : "unknown key here; " + node.name + " belongs in " + homes;
  }

  [[nodiscard]] std::string likely_home(const Node& node) const {
    std::vector<std::string> all;
    for (const Table& table : tables_) {
      for (const Setting& setting : table.settings) all.push_back(setting.name);
    }
    const std::string meant = is_table(node) ? "" : nearest(node.name, all);
    return meant.empty() ? "" : "unknown key; did you mean " + meant + " in " + homes_of(meant) + "?";
  }

  Config sample_;
  std::vector<Table> tables_;
};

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
        report_.add(path, adviser_.at_top(node));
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
        report_.add(key, adviser_.in(table, node));
      } else if (const std::string fault = setting->read(node); !fault.empty()) {
        report_.add(key, setting->explain(fault));
      }
    }
  }

  Report& report_;
  Adviser adviser_;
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
