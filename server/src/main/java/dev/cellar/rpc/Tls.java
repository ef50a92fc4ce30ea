package dev.cellar.rpc;

import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManagerFactory;

/** A node's certificate, and its trust in the cluster's authority and in no other. */
public record Tls(KeyManagerFactory keys, TrustManagerFactory trust) {}
