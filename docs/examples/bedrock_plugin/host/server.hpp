#pragma once
// A stand-in for Mojang's server, and its clients. It knows nothing of tickferry. Game thread.
#include <list>
#include <vector>

#include "codec_peers.hpp"
#include "send_worker.hpp"
#include "transport_peers.hpp"

namespace stand_in {

enum class Link { raknet, nethernet };

/// Either end of a connection. The login is "settings", "login" and "ready", each sent back by the server.
/// Compression starts after the first, and over RakNet encryption after the second.
struct End {
  End(Link kind, std::shared_ptr<Pipe> from, std::shared_ptr<Pipe> to, TaskGroup* tasks,
      Deflater deflater = Deflater::zlib);

  void send(const std::string& packet) const;
  /// False once the connection is broken.
  bool read(const std::function<void(const std::string&)>& on_packet);
  /// Makes the switch that follows this packet of the login.
  void switch_after(const std::string& packet);

  const Link link;
  const std::shared_ptr<Pipe> in;
  const std::shared_ptr<Pipe> out;
  NetworkConnection connection;
  const NetworkPeer::PacketRecvTimepointPtr arrival = std::make_shared<NetworkPeer::PacketRecvTimepoint>();
  bool logged_in = false;
  std::vector<std::string> heard;  ///< After the login.
};

/// Logs in by itself, as the answers come.
struct Client : End {
  explicit Client(Link kind);

  /// As one batch, at once.
  void say(const std::vector<std::string>& packets) const;
  /// Throws if the server's stream is broken.
  void listen();
};

/// Echoes every packet, and drops a player whose connection is broken.
class Server {
 public:
  End& accept(const Client& client);
  void tick();
  /// True once the plugin has let go of every connection, and so may be destroyed.
  bool release_plugin();

  SendWorker worker;
  Deflater deflater = Deflater::zlib;  ///< For those who connect from now on.
  Plugin* plugin = nullptr;
  std::list<End> players;
};

}  // namespace stand_in
