package dev.cellar.catalog;

import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.JournaledFile;
import java.nio.file.Path;
import java.util.Optional;

/** A node's copy of the catalog on disk. */
public final class CatalogFile {
  private final JournaledFile file;

  public CatalogFile(Path path) {
    file = new JournaledFile(path);
  }

  public static Optional<Catalog> read(Path path) {
    return JournaledFile.read(path).map(CatalogFile::replay);
  }

  public void replace(Catalog catalog) {
    file.replace(WireCodec.encode(catalog));
  }

  /** The check at start-up reads the level and the nodes from the snapshot alone. */
  void advance(Catalog stored, Catalog next) {
    if (next.level() != stored.level() || !next.nodes().equals(stored.nodes())) {
      replace(next);
    } else {
      file.append(
          WireCodec.encode(CatalogDiff.between(stored, next)), () -> WireCodec.encode(next));
    }
  }

  private static Catalog replay(JournaledFile.Contents contents) {
    Catalog catalog = WireCodec.decode(contents.snapshot(), Catalog.class);
    for (Bytes change : contents.changes()) {
      catalog = WireCodec.decode(change, CatalogDiff.class).applyTo(catalog);
    }
    return catalog;
  }
}
