package dev.cellar.sql;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Folders;
import dev.cellar.util.Bytes;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** A fresh database for each test, on SQLite and on each database server at stock settings. */
@ParameterizedClass(name = "{0}")
@MethodSource("databases")
abstract class StorageTestBase {
  static final OwnerStamp STAMP = OwnerStamp.of("c-test", "n1", "127.0.0.1:7070");
  static final CellTable TABLE = CellTable.of(7, "Trips.2019");

  final Supplier<Database> opener;
  final Database database;
  long position;

  /** Each call makes a new empty database, and returns the way to open it. */
  interface Source {
    Supplier<Database> fresh();
  }

  StorageTestBase(Source source) {
    opener = source.fresh();
    database = opener.get();
    database.claim(STAMP);
    database.write(TABLE::create);
  }

  static Stream<Named<Source>> databases() {
    Source sqlite =
        () -> {
          Path file = Folders.temporary("storage ü %20?").resolve("cellar.db");
          return () -> Database.embedded(file);
        };
    return Stream.concat(
        Stream.of(Named.of("SQLite", sqlite)),
        DatabaseServer.engines().stream()
            .map(engine ->
                Named.of(
                    engine.toString(),
                    () -> {
                      String url = DatabaseServer.shared(engine).newDatabaseUrl();
                      return () -> Database.connect(url);
                    })));
  }

  @AfterEach
  void close() {
    database.close();
  }

  static CellKey key(String row) {
    return new CellKey(
        DatastoreSettings.hash(Bytes.utf8(row)), Bytes.utf8(row), Bytes.utf8("BASE"));
  }

  CellVersion cell(CellKey key, long version, Bytes body) {
    return new CellVersion(key, version, 1, ++position, 0, body == null ? 0 : body.length(), body);
  }

  void insert(List<CellVersion> cells) {
    database.write(sql -> TABLE.insert(sql, cells));
  }

  interface Read<T> {
    T run(CellReader reader) throws SQLException;
  }

  List<CellVersion> list(Read<List<CellVersion>> read) {
    return read(read);
  }

  Optional<CellVersion> one(Read<Optional<CellVersion>> read) {
    return read(read);
  }

  <T> T read(Read<T> read) {
    return database.read(sql -> read.run(new CellReader(sql, TABLE)));
  }
}
