#include "tickferry/config.hpp"

#include "checks.hpp"
#include "schema.hpp"

namespace tickferry {

void Config::validate() const {
  settings::Report report;
  settings::check(*this, report);
  report.throw_if_any({});
}

Config Config::effective() const {
  Config filled = *this;
  if (sites.empty()) filled.sites["main"];
  for (auto& [name, listener] : filled.listeners) {
    if (listener.site.empty())
      listener.site = filled.sites.size() == 1 ? filled.sites.begin()->first : "main";
  }
  filled.codec.compression = codec.compression_options().algorithm;
  if (codec.format.is_set()) filled.codec.cipher = codec.effective_cipher();
  filled.inspector.watchdog = inspector.watchdog.value_or(std::chrono::seconds{network.async ? 1 : 0});
  return filled;
}

std::string Config::to_toml() const {
  Config filled = effective();
  std::string out;
  for (const settings::Table& table : settings::tables_of(filled)) {
    out += (out.empty() ? "[" : "\n[") + table.path + "]\n";
    for (const settings::Setting& setting : table.settings) {
      const std::string value = setting.print();
      out += value.empty() ? "# " + setting.name + " is not set\n" : setting.name + " = " + value + '\n';
    }
  }
  return out;
}

}  // namespace tickferry
