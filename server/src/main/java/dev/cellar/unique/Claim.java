package dev.cellar.unique;

import static java.util.Objects.requireNonNull;

import dev.cellar.http.JsonFields;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import dev.cellar.model.DatastoreSettings;
import dev.cellar.model.Permit;
import dev.cellar.model.UniqueRule;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HexFormat;
import java.util.List;

/**
 * The cells that may have one value: the JSON body of a cell whose row is the value's digest. The
 * names of the components are stored.
 *
 * @param rule the name of the unique index
 * @param salt that of the rule, in hex
 * @param holders the newest first. There are several during a handover, and for duplicates.
 */
record Claim(long datastore, String rule, String salt, List<Holder> holders) {
  private static final Bytes COLUMN = Bytes.utf8("claim");

  /** A cell, with its token in hex, and its ticket. */
  record Holder(String token, String row, long ticket, long issued) {
    static Holder of(CellKey cell, long ticket, long issued) {
      return new Holder(cell.token().hex(), cell.row().text(), ticket, issued);
    }

    /** For a cell that has the value already. Its ticket has always lapsed. */
    static Holder of(CellKey cell) {
      return of(cell, 0, 0);
    }

    CellKey cell(UniqueRule rule) {
      return new CellKey(unhex(token), Bytes.utf8(row), rule.column());
    }

    Permit.Ticket ticketFor(Bytes digest) {
      return new Permit.Ticket(digest, ticket, issued);
    }
  }

  static CellKey key(Bytes digest) {
    Bytes row = Bytes.utf8(digest.hex());
    return new CellKey(DatastoreSettings.hash(row), row, COLUMN);
  }

  static Bytes digestOf(CellVersion stored) {
    return unhex(stored.key().row().text());
  }

  static Claim of(CellVersion stored) {
    try {
      return JsonFields.MAPPER.readValue(requireNonNull(stored.body()).array(), Claim.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Bytes body() {
    try {
      return Bytes.wrap(JsonFields.MAPPER.writeValueAsBytes(this));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Bytes unhex(String hex) {
    return Bytes.wrap(HexFormat.of().parseHex(hex));
  }
}
