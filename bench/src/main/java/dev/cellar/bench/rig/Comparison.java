package dev.cellar.bench.rig;

/** One job on Cellar and on a peer. */
public record Comparison(Measured cellar, Measured peer) {
  public static final double NO_TARGET = 0;

  /** An empty table for comparisons with that peer. */
  public static Table table(String peer) {
    return new Table(
        "Job",
        "Cellar, a second",
        peer,
        "Ratio",
        "Target",
        "Cellar's p99, ms",
        peer + "'s",
        "Cellar's us: client, nodes, databases",
        peer + "'s: client, servers");
  }

  public double ratio() {
    return cellar.perSecond() / peer.perSecond();
  }

  /** The target is the least ratio that will do. */
  public void addTo(Table table, String job, double target) {
    table.add(
        job,
        Table.number(cellar.perSecond()),
        Table.number(peer.perSecond()),
        Table.ratio(ratio()),
        target == NO_TARGET ? "" : Table.number(target) + (ratio() < target ? ", missed" : ""),
        cellar.p99(),
        peer.p99(),
        cellar.cpu().toString(),
        peer.cpu().toString());
  }
}
