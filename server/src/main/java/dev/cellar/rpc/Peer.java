package dev.cellar.rpc;

import org.apache.ratis.protocol.RaftPeer;

/** A node and the address of its API. Its Raft port is the next one up. */
public record Peer(String id, String address) {
  public static String host(String address) {
    return address.substring(0, address.lastIndexOf(':')).replace("[", "").replace("]", "");
  }

  public static int port(String address) {
    return Integer.parseInt(address.substring(address.lastIndexOf(':') + 1));
  }

  public RaftPeer toRatis() {
    return RaftPeer.newBuilder()
        .setId(id)
        .setAddress(address.substring(0, address.lastIndexOf(':') + 1) + (port(address) + 1))
        .build();
  }
}
