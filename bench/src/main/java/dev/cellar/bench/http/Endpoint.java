package dev.cellar.bench.http;

/** A store's leader, and how to put and get through it. */
interface Endpoint {
  String leader();

  void put(Wire wire, String key, String value);

  String get(Wire wire, String key);

  /** Waits until every copy has applied all acknowledged writes. */
  void awaitWritten();
}
