import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.local.LocalChannel;
import java.io.ByteArrayOutputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.zip.Deflater;
import java.util.zip.Inflater;
import java.util.zip.InflaterOutputStream;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * The send suite on Netty, with one event loop. Usage: NettyBench TRACE CONNECTIONS TICKS.
 * In its favour, it deflates at level 1, and the collector's and the compiler's threads are not counted.
 */
public final class NettyBench {
  private static final int THRESHOLD = 256;
  private static final int CHECKSUM_SIZE = 8;

  /** One direction of Bedrock's cipher. */
  private static final class Stream {
    private final byte[] key = new byte[32];
    private final ByteBuffer counter = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN);
    private final MessageDigest sha = MessageDigest.getInstance("SHA-256");
    final Cipher aes = Cipher.getInstance("AES/CTR/NoPadding");

    Stream(int connection) throws GeneralSecurityException {
      ByteBuffer.wrap(key).putInt(connection);
      byte[] iv = Arrays.copyOf(Arrays.copyOf(key, 12), 16);
      iv[15] = 2;
      aes.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(key, "AES"), new IvParameterSpec(iv));
    }

    byte[] checksum(byte[] payload, int size) {
      sha.update(counter.array());
      counter.putLong(0, counter.getLong(0) + 1);
      sha.update(payload, 0, size);
      return sha.digest(key);
    }
  }

  /** Compresses and encrypts on the event loop, and stands in for the transport. */
  private static final class Codec extends ChannelOutboundHandlerAdapter {
    // Shared, because there is one loop.
    private static final Deflater DEFLATER = new Deflater(1, true);
    private static byte[] payload = new byte[0];

    private final Stream stream;
    byte[] frame = new byte[0];
    int frameSize;

    Codec(int connection) throws GeneralSecurityException {
      stream = new Stream(connection);
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise)
        throws GeneralSecurityException {
      ByteBuf batch = (ByteBuf) message;
      int size = batch.readableBytes();
      if (payload.length < size * 2 + 64) payload = new byte[size * 2 + 64];
      if (size >= THRESHOLD) {
        DEFLATER.reset();
        DEFLATER.setInput(batch.array(), batch.arrayOffset(), size);
        DEFLATER.finish();
        payload[0] = 0;
        size = DEFLATER.deflate(payload, 1, payload.length - 1);
      } else {
        payload[0] = (byte) 0xff;
        batch.getBytes(0, payload, 1, size);
      }
      batch.release();
      System.arraycopy(stream.checksum(payload, size + 1), 0, payload, size + 1, CHECKSUM_SIZE);
      frameSize = size + 2 + CHECKSUM_SIZE;
      if (frame.length < frameSize) frame = new byte[frameSize * 2];
      frame[0] = (byte) 0xfe;
      stream.aes.update(payload, 0, frameSize - 1, frame, 1);
    }

    @Override
    public void flush(ChannelHandlerContext context) {}
  }

  private static final class Player {
    final Codec codec;
    final Stream client;
    final Channel channel;
    int lastBatchSize = THRESHOLD;
    ByteBuf batch;

    Player(int index, DefaultEventLoop loop) throws Exception {
      codec = new Codec(index);
      client = new Stream(index);
      channel =
          new Bootstrap().group(loop).channel(LocalChannel.class).handler(codec).register().sync().channel();
    }

    void send(byte[] packet) {
      if (batch == null) batch = channel.alloc().heapBuffer(lastBatchSize + lastBatchSize / 8);
      int length = packet.length;
      for (; length >= 0x80; length >>>= 7) batch.writeByte(length | 0x80);
      batch.writeByte(length).writeBytes(packet);
    }

    ByteBuf seal() {
      ByteBuf sealed = batch;
      batch = null;
      lastBatchSize = sealed.readableBytes();
      return sealed;
    }

    void verify(byte[] expected) throws Exception {
      byte[] plain = client.aes.update(codec.frame, 1, codec.frameSize - 1);
      int size = plain.length - CHECKSUM_SIZE;
      ByteArrayOutputStream batch = new ByteArrayOutputStream();
      if (plain[0] == 0) {
        Inflater inflater = new Inflater(true);
        try (InflaterOutputStream out = new InflaterOutputStream(batch, inflater)) {
          out.write(plain, 1, size - 1);
        }
        inflater.end();
      } else {
        batch.write(plain, 1, size - 1);
      }
      if (!Arrays.equals(client.checksum(plain, size), 0, CHECKSUM_SIZE, plain, size, plain.length)
          || !Arrays.equals(batch.toByteArray(), expected)) {
        throw new IllegalStateException("a frame does not decode to its batch");
      }
    }
  }

  private record Send(Player to, byte[] packet) {}

  private static void stamp(byte[] packet, int end, int mark) {
    for (int back = 1; back <= 2 && back<end; ++back, mark>>>= 8) packet[end - back] ^= (byte) mark;
  }

  /** One tick, as traffic.cpp makes it when connections share nothing. */
  private static List<Send> traffic(List<List<byte[]>> trace, int tick, List<Player> players) {
    List<Send> sends = new ArrayList<>();
    for (int index = 0, before = -1; before != sends.size(); ++index) {
      before = sends.size();
      for (int to = 0; to < players.size(); ++to) {
        int place = tick + to * trace.size() / players.size();
        List<byte[]> packets = trace.get(place % trace.size());
        if (index >= packets.size()) continue;
        byte[] packet = packets.get(index).clone();
        if (packet.length >= 1024) stamp(packet, packet.length / 2, place);
        stamp(packet, packet.length, to);
        sends.add(new Send(players.get(to), packet));
      }
    }
    return sends;
  }

  private static List<List<byte[]>> readTrace(String file) throws Exception {
    ByteBuffer data = ByteBuffer.wrap(Files.readAllBytes(Path.of(file))).order(ByteOrder.LITTLE_ENDIAN);
    List<List<byte[]>> ticks = new ArrayList<>();
    for (int last = 0; data.hasRemaining();) {
      int tick = data.getInt();
      if (ticks.isEmpty() || tick != last) ticks.add(new ArrayList<>());
      last = tick;
      byte[] packet = new byte[data.getInt()];
      data.get(packet);
      ticks.get(ticks.size() - 1).add(packet);
    }
    return ticks;
  }

  public static void main(String[] arguments) throws Exception {
    List<List<byte[]>> trace = readTrace(arguments[0]);
    int ticks = Integer.parseInt(arguments[2]);
    DefaultEventLoop loop = new DefaultEventLoop();
    try {
      List<Player> players = new ArrayList<>();
      while (players.size() < Integer.parseInt(arguments[1])) players.add(new Player(players.size(), loop));
      play(trace, ticks, players, loop); // warms the compiler up
      System.out.println(play(trace, ticks, players, loop));
    } finally {
      loop.shutdownGracefully();
    }
  }

  private static String play(List<List<byte[]>> trace, int ticks, List<Player> players, DefaultEventLoop loop)
      throws Exception {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long[] game = new long[ticks];
    long all = 0;
    long wireBytes = 0;
    for (int tick = 0; tick < ticks; ++tick) {
      List<Send> sends = traffic(trace, ticks / 10 + 2 + tick, players); // the ticks that the others count
      long loopBegan = loop.submit(threads::getCurrentThreadCpuTime).get();
      long began = threads.getCurrentThreadCpuTime();
      for (Send send : sends) send.to.send(send.packet);
      for (Player player : players) player.channel.writeAndFlush(player.seal(), player.channel.voidPromise());
      game[tick] = threads.getCurrentThreadCpuTime() - began;
      all += game[tick] + loop.submit(threads::getCurrentThreadCpuTime).get() - loopBegan;

      for (Send send : sends) send.to.send(send.packet);
      for (Player player : players) {
        ByteBuf batch = player.seal();
        byte[] expected = new byte[batch.readableBytes()];
        batch.readBytes(expected).release();
        player.verify(expected);
        wireBytes += player.codec.frameSize;
      }
    }
    Arrays.sort(game);
    return String.format(Locale.ROOT,
        "{\"compressors\": {\"netty\": \"zlib 1\"}, \"designs\": {\"netty\": {\"game_us_per_tick\": %.1f, "
            + "\"game_mean_us\": %.1f, \"game_p99_us\": %.1f, \"cpu_us_per_tick\": %.1f, \"wire_bytes\": %d}}}",
        game[ticks / 2] / 1e3, Arrays.stream(game).sum() / 1e3 / ticks, game[ticks * 99 / 100] / 1e3,
        all / 1e3 / ticks, wireBytes);
  }
}
