// Outcomes as CAF errors, and the message types that a host registers.
#include <stdexcept>

#include "framework/engine.hpp"
#include "framework/site_protocol.hpp"

namespace tickferry {
namespace detail {
namespace {

constexpr caf::atom_value error_category = caf::atom("tickferry");

std::string render_error(std::uint8_t code, caf::atom_value category, const caf::message& context) {
  const std::optional<Status> status = status_of(caf::error{code, category, context});
  if (!status) return "tickferry: outcome unknown";
  return "tickferry: " + std::string{to_string(status->outcome)} +
         (status->error.empty() ? "" : ": " + status->error);
}

}  // namespace

caf::error to_error(const Status& status) {
  return {static_cast<std::uint8_t>(status.outcome), error_category,
          caf::make_message(status.started, status.error, std::uint64_t{status.depth},
                            std::uint64_t{status.capacity})};
}

// Copies of the options share the list, and a runtime may be reading it, so it is replaced and never changed.
void add_caf_type(RuntimeOptions& options, CafType type) {
  if (type.name.empty() || type.name.find('+') != std::string::npos)
    throw std::invalid_argument{"a message type's name must not be empty or contain '+'"};
  CafSetup setup = options.caf ? *options.caf : CafSetup{};
  for (const CafType& known : setup.types) {
    if (known.name == type.name || *known.route.request == *type.route.request) {
      throw std::invalid_argument{"cannot register " + printable(type.name) +
                                  ": its name or its type is already registered, as " +
                                  printable(known.name)};
    }
  }
  setup.types.push_back(std::move(type));
  options.caf = std::make_shared<CafSetup>(std::move(setup));
}

std::string signature_of(const CafRoute& route, const RuntimeOptions& options) {
  if (!options.caf) return {};
  for (const CafType& type : options.caf->types) {
    if (*type.route.request == *route.request)
      return type.name + " -> " + (route.reply != nullptr ? route.reply->name() : "void");
  }
  return {};
}

void announce_host_types(caf::actor_system_config& config, const RuntimeOptions& options) {
  config.add_error_category(error_category, render_error);
  if (!options.caf) return;
  for (const CafType& type : options.caf->types) type.announce(config, type.name);
}

}  // namespace detail

std::optional<Status> status_of(const caf::error& error) {
  if (!error || error.category() != detail::error_category) return std::nullopt;
  const caf::message& context = error.context();
  if (!context.match_elements<bool, std::string, std::uint64_t, std::uint64_t>()) return std::nullopt;
  return Status{.outcome = static_cast<Outcome>(error.code()),
                .started = context.get_as<bool>(0),
                .error = context.get_as<std::string>(1),
                .depth = context.get_as<std::uint64_t>(2),
                .capacity = context.get_as<std::uint64_t>(3)};
}

caf::actor_system& actor_system_of(const Runtime& runtime) {
  return detail::state_of(runtime).engine().system();
}

}  // namespace tickferry
