package dev.cellar.raft;

import static dev.cellar.testkit.Cluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cellar.raft.RaftConnection.Frame;
import dev.cellar.raft.RaftConnection.Kind;
import dev.cellar.rpc.Peer;
import dev.cellar.testkit.Ports;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.thirdparty.com.google.protobuf.BytesValue;
import org.apache.ratis.thirdparty.com.google.protobuf.MessageLite;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A dialer, and a listener that echoes appends, refuses votes and sits on other requests. */
class RaftTransportTest implements RaftListener.Handler {
  private static final RaftPeerId PEER = RaftPeerId.valueOf("n2");
  private static final BytesValue SMALL = BytesValue.of(ByteString.copyFromUtf8("x"));
  private static final long MINUTE = 60_000;

  private final Peer peer = new Peer("n2", Ports.address());
  private final InetSocketAddress port =
      new InetSocketAddress(Peer.host(peer.address()), Peer.port(peer.address()) + 1);
  private final PeerAddresses addresses = new PeerAddresses();
  private final RaftDialer dialer = new RaftDialer("caller:1", null, addresses);
  private final Queue<String> hangUps = new ConcurrentLinkedQueue<>();
  private final CompletableFuture<Boolean> held = new CompletableFuture<>();
  private final CompletableFuture<MessageLite> release = new CompletableFuture<>();
  private RaftListener listener;

  @BeforeEach
  void listen() throws IOException {
    addresses.update(List.of(peer));
    listener = new RaftListener(port, "listener:1", null, this);
  }

  @AfterEach
  void close() {
    release.complete(SMALL);
    dialer.close();
    listener.close();
  }

  @Override
  public MessageLite answer(Frame request, String sender) throws IOException {
    if (request.kind() == Kind.VOTE) {
      throw new IOException("no votes for " + sender);
    }
    if (request.kind() == Kind.APPEND) {
      return request.parse(BytesValue.parser());
    }
    held.complete(true);
    return release.join();
  }

  @Override
  public void hungUp(String sender) {
    hangUps.add(sender);
  }

  @Test
  void carriesMessagesUpToTheLargestEntry() throws IOException {
    Random random = new Random(1);
    for (int size : List.of(0, 1, 32 << 10, (256 << 10) + 1, RaftMember.MAX_ENTRY_BYTES, 7)) {
      byte[] bytes = new byte[size];
      random.nextBytes(bytes);
      BytesValue message = BytesValue.of(ByteString.copyFrom(bytes));
      assertThat(echo(message).equals(message)).as("%d bytes", size).isTrue();
    }
  }

  @Test
  void aRefusalGivesItsReason() throws IOException {
    assertThatThrownBy(() -> dialer.call(PEER, Kind.VOTE, SMALL, MINUTE))
        .hasMessageContaining("no votes for caller:1");
    assertThat(echo(SMALL)).isEqualTo(SMALL);
  }

  @Test
  void theFirstCallAfterThePeersRestartGetsThrough() throws IOException {
    echo(SMALL);
    listener.close();
    listen();
    assertThat(echo(SMALL)).isEqualTo(SMALL);
  }

  @Test
  void theListenerHearsAtOnceThatALeaderHasGone() throws IOException {
    echo(SMALL);
    dialer.close();
    eventually().until(() -> hangUps.contains("caller:1"));
  }

  @Test
  void aCallThatHangsDelaysNoOtherAndFailsWhenOverdue() throws IOException {
    FutureTask<Frame> call = hangingCall(1);
    assertThat(echo(SMALL)).isEqualTo(SMALL);
    eventually()
        .until(() -> {
          dialer.sweep();
          return call.isDone();
        });
    assertThat(call.exceptionNow()).isInstanceOf(IOException.class);
  }

  @Test
  void aReplyFromAFormerAddressDoesNotCount() {
    FutureTask<Frame> call = hangingCall(MINUTE);
    addresses.update(List.of(new Peer("n2", Ports.address())));
    release.complete(SMALL);
    assertThat(call)
        .failsWithin(Duration.ofMinutes(1))
        .withThrowableThat()
        .withMessageContaining("has moved");
  }

  @Test
  void anUnknownKindOrAnImpossibleLengthEndsTheConnection() throws IOException {
    int append = 2;
    int[][] heads = {{6, 0}, {append, -1}, {append, RaftConnection.MAX_FRAME_BYTES + 1}};
    for (int[] head : heads) {
      try (Socket socket = greeted()) {
        DataOutputStream out = new DataOutputStream(socket.getOutputStream());
        out.writeLong(RaftConnection.MAGIC);
        out.writeUTF("caller:1");
        out.writeByte(head[0]);
        out.writeInt(head[1]);
        assertThat(socket.getInputStream().read()).isEqualTo(-1);
      }
    }
  }

  @Test
  void silentConnectionsCannotKeepAPeerOut() throws IOException {
    List<Socket> silent = new ArrayList<>();
    try {
      while (silent.size() < RaftListener.MAX_STRANGERS) {
        silent.add(greeted());
      }
      assertThat(echo(SMALL)).isEqualTo(SMALL);
      assertThat(silent.getFirst().getInputStream().read()).isEqualTo(-1);
    } finally {
      for (Socket socket : silent) {
        socket.close();
      }
    }
  }

  private BytesValue echo(BytesValue message) throws IOException {
    return dialer.call(PEER, Kind.APPEND, message, MINUTE).parse(BytesValue.parser());
  }

  private FutureTask<Frame> hangingCall(long patienceMillis) {
    FutureTask<Frame> call =
        new FutureTask<>(() -> dialer.call(PEER, Kind.SNAPSHOT, SMALL, patienceMillis));
    Thread.ofPlatform().start(call);
    assertThat(held).succeedsWithin(Duration.ofMinutes(1));
    return call;
  }

  private Socket greeted() throws IOException {
    Socket socket = new Socket(port.getAddress(), port.getPort());
    socket.setSoTimeout((int) MINUTE);
    DataInputStream in = new DataInputStream(socket.getInputStream());
    assertThat(in.readLong()).isEqualTo(RaftConnection.MAGIC);
    assertThat(in.readUTF()).isEqualTo("listener:1");
    return socket;
  }
}
