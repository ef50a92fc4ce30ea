package dev.cellar.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.DatabaseServer;
import dev.cellar.testkit.Folders;
import dev.cellar.testkit.ProcessCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * A short drill on one shard, whose seed brings a wiped database, a power cut and a network cut.
 */
class DrillTest {
  @Test
  @Timeout(value = 11, unit = TimeUnit.MINUTES) // So that the drill's own limits say what is stuck.
  void everyCheckHolds() {
    Path home = Folders.temporary("drill");
    List<String> command = new ArrayList<>(Sandbox.UNSHARE);
    List<String> properties =
        System.getProperties().stringPropertyNames().stream()
            .filter(name -> name.startsWith("cellar."))
            .map(name -> "-D" + name + "=" + System.getProperty(name))
            .toList();
    command.addAll(ProcessCluster.java(properties, home));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), Drill.class.getName()));
    command.addAll(List.of("--seed=510416", "--minutes=0.3", "--shards=1"));
    command.add("--faults=power_cut_all,cut,pause,wipe_database,split");
    command.add("--database=" + DatabaseServer.engines().getFirst());
    ChildProcess drill = ChildProcess.start(command, home.resolve("log"));

    assertThat(drill.awaitExit(Duration.ofMinutes(10))).as(drill::log).isZero();
    assertThat(drill.log().lines().toList().getLast()).contains("PASSED", "power-cut-all=");
  }
}
