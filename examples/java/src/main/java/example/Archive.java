package example;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cellar.client.CellarClient;
import dev.cellar.client.Change;
import dev.cellar.client.ConsumerGroup;
import dev.cellar.client.From;
import dev.cellar.client.GroupOptions;
import dev.cellar.client.Json;
import dev.cellar.client.Trigger;
import dev.cellar.client.TriggerOptions;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/**
 * Copies every cell of a datastore to a file. Purging waits for the group, so even a cell that
 * expires while this is down is archived.
 */
public final class Archive {
  private Archive() {}

  public static void main(String[] args) throws IOException {
    if (args.length != 2) {
      System.err.println("usage: Archive DATASTORE FOLDER");
      System.exit(2);
    }
    Path folder = Files.createDirectories(Path.of(args[1]));
    for (Path above = folder.toRealPath().getParent(); above != null; above = above.getParent()) {
      if (Files.isWritable(above)) { // Only there can a folder have just been made.
        sync(above);
      }
    }
    CellarClient client =
        CellarClient.connect(System.getenv().getOrDefault("CELLAR_URL", "http://127.0.0.1:7070"));
    ConsumerGroup group = client.datastore(args[0]).group("archive");
    group.create(From.START, GroupOptions.NONE);
    Trigger trigger = group.consume(TriggerOptions.DEFAULT, (change, once) -> save(change, folder));
    Runtime.getRuntime().addShutdownHook(new Thread(trigger::close));
  }

  /** The id names the file, so a second delivery only replaces it. It is on disk on return. */
  private static void save(Change change, Path folder) throws IOException {
    String line =
        "{\"row\":%s,\"column\":%s,\"version\":%d,\"deleted\":%b,\"body\":%s}\n"
            .formatted(
                Json.from(change.row()).text(),
                Json.from(change.column()).text(),
                change.version(),
                change.deleted(),
                change.body().text());
    Path draft = Files.createTempFile(folder, "draft", ".tmp");
    Files.writeString(draft, line, CREATE, WRITE, SYNC);
    Files.move(draft, folder.resolve(change.id() + ".json"), StandardCopyOption.ATOMIC_MOVE);
    sync(folder);
  }

  private static void sync(Path folder) throws IOException {
    try (FileChannel entries = FileChannel.open(folder)) {
      entries.force(true);
    }
  }
}
