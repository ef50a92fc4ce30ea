package dev.cellar.testkit;

import dev.cellar.cli.admin.NodeArguments;
import dev.cellar.node.CellarNode;
import java.util.Arrays;
import picocli.CommandLine;

/**
 * The main class of a node process with a {@link TestWiring}. The wiring's arguments come first, in
 * the place of the word {@code serve}, and that command's options follow.
 */
public final class TestNode {
  private TestNode() {}

  public static void main(String[] args) throws InterruptedException {
    TestWiring wiring = TestWiring.parse(args);
    String[] options = Arrays.copyOfRange(args, wiring.arguments().size(), args.length);
    CellarNode node =
        CellarNode.start(
            CommandLine.populateCommand(new NodeArguments(), options).options(), wiring.build());
    Runtime.getRuntime().addShutdownHook(new Thread(node::close));
    node.awaitExit();
  }
}
