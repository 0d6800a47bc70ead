#include "timeline.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <system_error>

#include "../output.hpp"
#include "http_client.hpp"
#include "support/log.hpp"

namespace tickferry::cli {
namespace {

/// The events are parsed and dropped, because a tree of them all would take ten times the text's memory.
bool is_chrome_trace(const std::string& text) {
  using nlohmann::json;
  const auto is_outer = [](int depth, json::parse_event_t /*event*/, json& /*value*/) { return depth < 2; };
  const json outline = json::parse(text, is_outer, false);
  return outline.contains("traceEvents") && outline["traceEvents"].is_array();
}

std::string fetch_timeline(const HttpClient& client, const TimelineOptions& options) {
  const bool has_duration = options.duration != Duration::zero();
  const auto length =
      std::chrono::ceil<std::chrono::milliseconds>(has_duration ? options.duration : std::chrono::seconds{2});
  const HttpClient::Query query{
      .target = has_duration ? fmt::format("/timeline?duration={}ms", length.count()) : "/timeline",
      .timeout = length + options.timeout,
      .max_mib = 256,
      .if_not_http = "a timeline comes only from the port of [inspector] listen",
      .refusals = {{404, "it has no /timeline: it is older than tickferry 0.2.0, or is not an inspector"},
                   {429, "it is recording a timeline for another client; try again when that has ended"}}};
  std::cerr << fmt::format("waiting for {}, which first records for {:g} s unless it keeps a timeline\n",
                           options.address, std::chrono::duration<double>{length}.count());
  std::string text = client.get(query, detail::platform::Event{});
  if (!is_chrome_trace(text))
    throw std::runtime_error{"its answer is not a timeline in Chrome's trace format"};
  return text;
}

/// So that a mistyped path is told before the wait, and not after it.
void check_destination(const std::filesystem::path& file) {
  const std::string refusal = "cannot write " + file.string();
  if (std::filesystem::is_directory(file)) throw std::runtime_error{refusal + ": it is a folder"};
  if (file.has_parent_path() && !std::filesystem::is_directory(file.parent_path()))
    throw std::runtime_error{refusal + ": its folder does not exist"};
}

void save_timeline(const std::string& name, const std::string& text) {
  std::ofstream file{name, std::ios::binary};
  file << text;
  file.close();
  if (!file) throw std::system_error{errno, std::generic_category(), "cannot write " + name};
  std::cerr << fmt::format("wrote {} bytes to {}; open it in Perfetto\n", text.size(), name);
}

}  // namespace

void run_timeline(const TimelineOptions& options) {
  const HttpClient client{options.address, options.token_file, options.ca_file};
  if (!options.output.empty()) check_destination(options.output);
  std::string text;
  try {
    text = fetch_timeline(client, options);
  } catch (const std::exception& error) {
    throw std::runtime_error{options.address + ": " + detail::printable(error.what())};
  }
  options.output.empty() ? print(text) : save_timeline(options.output, text);
}

}  // namespace tickferry::cli
