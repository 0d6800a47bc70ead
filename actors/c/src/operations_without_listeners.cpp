// In place of operations.cpp, for a build that has no HTTP.
#include "boundary.hpp"

namespace {

tickferry_result refuse_http() noexcept {
  return tickferry::c::guarded([] {
    throw std::logic_error{"this library has no HTTP, since it was built with TICKFERRY_LISTENERS off"};
  });
}

}  // namespace

tickferry_result tickferry_runtime_expose(tickferry_runtime* /*runtime*/, const char* /*site*/,
                                          tickferry_owner* /*owner*/, const char* /*name*/,
                                          tickferry_handler /*handler*/, void* context,
                                          tickferry_free free_context) {
  const tickferry::c::Context held{context, free_context};
  return refuse_http();
}

tickferry_result tickferry_site_serve(tickferry_site* /*site*/, const tickferry_runtime_options* options,
                                      tickferry_server** server) {
  if (server != nullptr) *server = nullptr;
  const tickferry_result read = tickferry::c::guarded([&] {
    const tickferry_runtime_options given = tickferry::c::known_fields(options);
    const tickferry::c::Context held{given.context, given.free_context};
  });
  return read < 0 ? read : refuse_http();
}

tickferry_result tickferry_server_expose(tickferry_server* /*server*/, tickferry_owner* owner,
                                         const char* name, tickferry_handler handler, void* context,
                                         tickferry_free free_context) {
  return tickferry_runtime_expose(nullptr, nullptr, owner, name, handler, context, free_context);
}

tickferry_result tickferry_server_destroy(tickferry_server* /*server*/) { return refuse_http(); }
tickferry_result tickferry_server_ports(tickferry_server* /*server*/, tickferry_ports* /*ports*/) {
  return refuse_http();
}
tickferry_result tickferry_server_snapshot(tickferry_server* /*server*/, char** /*json*/) {
  return refuse_http();
}
