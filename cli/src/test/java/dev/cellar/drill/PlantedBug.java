package dev.cellar.drill;

import java.nio.file.Path;

/** A fault put into a copy of the server's source, to show that a check can fail. */
enum PlantedBug {
  ;

  /** Compiles into {@code folder}, and gives the folder to put first on the nodes' class path. */
  Path compile(Path folder) {
    return folder;
  }
}
