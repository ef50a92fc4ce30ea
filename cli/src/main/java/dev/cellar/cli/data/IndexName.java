package dev.cellar.cli.data;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Index;
import picocli.CommandLine.Parameters;

/** The two words that name an index. */
final class IndexName {
  @Parameters(index = "0", paramLabel = "DATASTORE", description = "The datastore's name.")
  String datastore;

  @Parameters(index = "1", paramLabel = "INDEX", description = "The index's name.")
  String index;

  Index in(CellarClient client) {
    return client.datastore(datastore).index(index);
  }
}
