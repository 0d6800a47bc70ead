#pragma once
// Not API: what the chains of one thread share, so that a connection holds no codec buffers of its own.
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>

#include "tickferry/codec_options.hpp"
#include "tickferry/detail/buffer.hpp"
#include "tickferry/detail/compression_cache.hpp"

namespace tickferry::detail {

enum class Stage : std::uint8_t { host_peer, compress, encrypt, transport, decrypt, decompress };

std::string_view to_string(Stage stage) noexcept;

/// A batch for many recipients, compressed once for each setting among them. Any thread.
struct SharedBatch {
  struct Payload {
    CompressionOptions options;
    Buffer bytes;
  };

  Buffer batch;
  std::mutex mutex;
  std::list<Payload> payloads;  // a list, because a payload is read after the lock is released
};

class Compressors;

/// Belongs to one thread; others may read `stage` and the cache's counts.
struct Workspace {
  Workspace();
  ~Workspace();

  /// Frees what an unusually large batch has grown. Views into the buffers end here.
  void trim() noexcept {
    constexpr std::size_t keep = std::size_t{4} << 20U;
    for (Buffer* buffer : {&compressed, &encrypted, &decrypted, &decompressed}) buffer->clear_and_trim(keep);
  }

  /// Its thread has nothing else to do. Compresses one cached packet better; false if none waits for that.
  bool use_idle_time() noexcept;

  Buffer compressed;
  Buffer encrypted;
  Buffer decrypted;
  Buffer decompressed;
  std::unique_ptr<Compressors> compressors;
  CompressionCache cache;
  SharedBatch* shared = nullptr;  // the broadcast being sent
  bool from_group = false;        // the large packets of the batch being sent went to several players
  bool writes_drafts = true;      // off where no idle time will ever come to improve them
  std::atomic<Stage> stage{Stage::host_peer};
};

/// Publishes the stage that is running, for the watchdog.
class StageScope {
 public:
  StageScope(Workspace& workspace, Stage stage) noexcept : stage_{workspace.stage} {
    stage_.store(stage, std::memory_order_relaxed);
  }
  StageScope(const StageScope&) = delete;
  StageScope& operator=(const StageScope&) = delete;
  ~StageScope() { stage_.store(Stage::host_peer, std::memory_order_relaxed); }

 private:
  std::atomic<Stage>& stage_;
};

}  // namespace tickferry::detail
