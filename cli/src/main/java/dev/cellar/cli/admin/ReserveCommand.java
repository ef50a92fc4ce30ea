package dev.cellar.cli.admin;

import dev.cellar.api.admin.ReserveInfo;
import java.util.Locale;
import picocli.CommandLine.Command;

@Command(name = "reserve", description = "Show the reserve of nodes, and how 'auto' is worked out.")
public final class ReserveCommand extends AdminCommand {
  @Override
  protected int run() {
    ReserveInfo reserve = admin().reserve();
    return show(() -> print(reserve));
  }

  private void print(ReserveInfo reserve) {
    terminal.print(
        "Reserve (%s): %s wanted, %s available"
            .formatted(reserve.reserve(), reserve.wanted(), reserve.available()));
    terminal.print("");
    terminal.print(
        "A node fails with a chance of %s a year and takes %s to replace, so it is out %s of the time."
            .formatted(
                percent(reserve.failureRate(), 2),
                reserve.replaceTime(),
                percent(reserve.outChance(), 4)));
    terminal.print(
        "With %s voters, 'auto' is the least reserve that covers all nodes out at once with a chance of %s."
            .formatted(reserve.voters(), percent(reserve.confidence(), 2)));
    terminal.print("");
    var table = terminal.table("RESERVE", "COVERS");
    for (ReserveInfo.Coverage row : reserve.coverage()) {
      boolean auto = row.reserve() == reserve.auto();
      table.row(row.reserve(), percent(row.chance(), 6) + (auto ? "  auto" : ""));
    }
    table.print();
  }

  private static String percent(double share, int decimals) {
    return String.format(Locale.ROOT, "%." + decimals + "f%%", 100 * share);
  }
}
