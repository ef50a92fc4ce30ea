package dev.cellar.raft;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.apache.ratis.thirdparty.com.google.protobuf.CodedInputStream;
import org.apache.ratis.thirdparty.com.google.protobuf.MessageLite;
import org.apache.ratis.thirdparty.com.google.protobuf.Parser;
import org.apache.ratis.thirdparty.com.google.protobuf.UnsafeByteOperations;
import org.apache.ratis.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * A blocking connection between two nodes' Raft servers, for one call at a time. Each end first
 * sends {@link #MAGIC} and its address. A frame is then a byte for its kind, four for its length,
 * and a protobuf message.
 *
 * <p>A socket has no timeout for writes, and one for reads costs two more system calls. So its
 * owner closes a connection that is {@link #overdue}, which ends any wait. So does an interrupt.
 */
final class RaftConnection implements AutoCloseable {
  /** "CellarR1". */
  static final long MAGIC = 0x43656c6c61725231L;

  /** The largest entry, and room for the request around it. */
  static final int MAX_FRAME_BYTES = RaftMember.MAX_ENTRY_BYTES + (64 << 10);

  private static final int CONNECT_MILLIS = 2000;
  private static final long GREETING_MILLIS = 10_000;
  private static final int BUFFER_BYTES = 32 << 10;

  /** The JDK keeps a direct buffer for each thread, as large as its largest read or write. */
  private static final int CHUNK_BYTES = 256 << 10;

  /** The order is part of the protocol. */
  enum Kind {
    REPLY,
    REFUSAL,
    APPEND,
    VOTE,
    SNAPSHOT,
    ELECTION
  }

  private static final List<Kind> KINDS = List.of(Kind.values());

  /** The message shares the frame's bytes, so an entry is not copied. */
  record Frame(Kind kind, CodedInputStream body) {
    <T> T parse(Parser<T> parser) throws IOException {
      return parser.parseFrom(body);
    }
  }

  private final SocketChannel channel;
  private DataInputStream in = new DataInputStream(InputStream.nullInputStream());
  private DataOutputStream out = new DataOutputStream(OutputStream.nullOutputStream());
  private volatile long progressNanos = System.nanoTime();
  private volatile long patienceMillis = GREETING_MILLIS;

  RaftConnection(SocketChannel channel) {
    this.channel = channel;
  }

  /** Opens the calling end. With {@code tls} the peer's certificate must name the host. */
  void connect(String host, int port, @Nullable SSLContext tls, String self) throws IOException {
    Socket socket = channel.socket();
    socket.connect(new InetSocketAddress(host, port), CONNECT_MILLIS);
    if (tls != null) {
      SSLSocket secure = (SSLSocket) tls.getSocketFactory().createSocket(socket, host, port, true);
      SSLParameters parameters = parameters(secure);
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      secure.setSSLParameters(parameters);
      socket = secure;
    }
    greet(socket, self);
  }

  /** Opens the answering end, and returns the address that the caller gives as its own. */
  String accept(@Nullable SSLContext tls, String self) throws IOException {
    Socket socket = channel.socket();
    if (tls != null) {
      SSLSocket secure = (SSLSocket) tls.getSocketFactory().createSocket(socket, null, true);
      SSLParameters parameters = parameters(secure);
      parameters.setNeedClientAuth(true);
      secure.setSSLParameters(parameters);
      socket = secure;
    }
    return greet(socket, self);
  }

  void write(Kind kind, MessageLite message) throws IOException {
    out.writeByte(KINDS.indexOf(kind));
    out.writeInt(message.getSerializedSize());
    message.writeTo(out);
    out.flush();
  }

  Frame read() throws IOException {
    int kind = in.readUnsignedByte();
    int length = in.readInt();
    if (kind >= KINDS.size() || length < 0 || length > MAX_FRAME_BYTES) {
      throw new ProtocolException("a frame of kind " + kind + " and " + length + " bytes");
    }
    byte[] bytes = new byte[length];
    in.readFully(bytes);
    CodedInputStream body = UnsafeByteOperations.unsafeWrap(bytes).newCodedInput();
    body.enableAliasing(true);
    return new Frame(KINDS.get(kind), body);
  }

  /** From now on it is overdue whenever no bytes have moved for so long. */
  void allow(long millis) {
    progressNanos = System.nanoTime();
    patienceMillis = millis;
  }

  boolean overdue() {
    long patience = patienceMillis;
    return System.nanoTime() - progressNanos > patience * 1_000_000;
  }

  /** It skips TLS's farewell, which could block. */
  @Override
  public void close() {
    IOUtils.cleanup(null, channel);
  }

  private static SSLParameters parameters(SSLSocket socket) {
    SSLParameters parameters = socket.getSSLParameters();
    parameters.setProtocols(new String[] {"TLSv1.3"});
    return parameters;
  }

  private String greet(Socket socket, String self) throws IOException {
    socket.setTcpNoDelay(true);
    in = new DataInputStream(new BufferedInputStream(watch(socket.getInputStream()), BUFFER_BYTES));
    out =
        new DataOutputStream(
            new BufferedOutputStream(watch(socket.getOutputStream()), BUFFER_BYTES));
    out.writeLong(MAGIC);
    out.writeUTF(self);
    out.flush();
    if (in.readLong() != MAGIC) {
      throw new ProtocolException("the other end is not Cellar's Raft");
    }
    return in.readUTF();
  }

  private InputStream watch(InputStream source) {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        return source.read();
      }

      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        int count = source.read(bytes, offset, Math.min(length, CHUNK_BYTES));
        progressNanos = System.nanoTime();
        return count;
      }
    };
  }

  private OutputStream watch(OutputStream sink) {
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        sink.write(value);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        for (int done = 0; done < length; done += CHUNK_BYTES) {
          sink.write(bytes, offset + done, Math.min(length - done, CHUNK_BYTES));
          progressNanos = System.nanoTime();
        }
      }
    };
  }
}
