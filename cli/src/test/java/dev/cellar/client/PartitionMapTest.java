package dev.cellar.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Partitioning;
import dev.cellar.util.Bytes;
import java.util.Arrays;
import java.util.List;
import java.util.TreeMap;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import net.jqwik.api.constraints.WithNull;

/** It lives in this module, where both the client and the server can be seen. */
class PartitionMapTest {
  @Property(seed = "1")
  void theClientComputesTheServersTokens(
      @ForAll @Chars({'a', '/', 'é', '日'}) @StringLength(min = 1, max = 150) String row,
      @ForAll @WithNull @Chars({'/', 'é'}) @StringLength(min = 1, max = 3) String delimiter,
      @ForAll boolean range) {
    DatastoreSettings server =
        new DatastoreSettings(
            range ? Partitioning.RANGE : Partitioning.HASH, 1, delimiter, 0, 0, 0);
    PartitionMap client =
        new PartitionMap(
            1,
            range ? "range" : "hash",
            delimiter,
            new TreeMap<>(Arrays::compareUnsigned),
            List.of());
    assertThat(client.token(row)).isEqualTo(server.token(Bytes.utf8(row)).array());
  }
}
