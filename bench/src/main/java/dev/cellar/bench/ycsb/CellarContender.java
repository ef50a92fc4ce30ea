package dev.cellar.bench.ycsb;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cellar.bench.rig.CellarRig;
import dev.cellar.bench.rig.Layout;
import dev.cellar.client.Datastore;
import dev.cellar.client.Json;
import java.util.List;
import java.util.Map;

/** Cellar, through one Java client that all threads share. */
final class CellarContender implements Contender, Contender.Session {
  private static final TypeReference<Map<String, String>> RECORD = new TypeReference<>() {};

  private final CellarRig rig;
  private final Datastore records;

  CellarContender(Layout layout) {
    rig = new CellarRig(layout, List.of("records"));
    records = rig.client().datastore("records");
  }

  CellarRig rig() {
    return rig;
  }

  @Override
  public Session open() {
    return this;
  }

  @Override
  public Map<String, String> read(String key) {
    return records.get(key, "BASE").orElseThrow().body().as(RECORD);
  }

  @Override
  public void write(String key, Map<String, String> record, boolean isNew) {
    records.put(key, "BASE", Json.from(record));
  }

  @Override
  public void close() {
    rig.close();
  }
}
