package dev.cellar.catalog;

/** The warnings of a voter that does not vote, because its Raft log has lost entries. */
public enum DamagedLog {
  SHARD,
  CATALOG;

  public Warning warning(String damage) {
    String detail =
        damage
            + ", so it does not vote until it has caught up with a leader; if the other voters"
            + " cannot elect one, run 'cellar recover'";
    return switch (this) {
      case SHARD -> new Warning("shard-log-damaged", detail);
      case CATALOG -> new Warning("catalog-log-damaged", detail);
    };
  }

  public boolean in(NodeReport report) {
    String code = warning("").code();
    return report.warnings().stream().anyMatch(warning -> warning.code().equals(code));
  }
}
