package dev.cellar.cluster.control;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.catalog.NodeClock;
import dev.cellar.util.Loop;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Runs the real {@link StepExecutor} with no planner, on a catalog that its caller keeps. */
public final class SimulatedOrchestrator {
  private SimulatedOrchestrator() {}

  public static void start(
      Function<UnaryOperator<Catalog>, Catalog> commit,
      ClusterDirectory directory,
      NodeClock clock) {
    StepExecutor executor = new StepExecutor(commit::apply, directory, null, clock);
    Loop loop =
        new Loop(
            "orchestrator",
            () -> {
              executor.advance(directory.catalog(), List.of());
              return 100;
            });
    directory.onChange(loop::wake);
    loop.start();
  }
}
