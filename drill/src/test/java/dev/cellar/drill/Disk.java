package dev.cellar.drill;

import java.nio.file.Path;

/** A file system in memory, inside the {@link Sandbox}, that can run out of space. */
record Disk(Path path) {
  private static final String SIZE = "4g";

  static Disk mount(String name) {
    Path path = Sandbox.MEMORY.resolve(name);
    Sandbox.shell("mkdir %1$s; mount -t tmpfs -o size=%2$s disk %1$s".formatted(path, SIZE));
    return new Disk(path);
  }

  /** Make only one for a disk. */
  PageCache pageCache() {
    return new PageCache(path, path.resolveSibling(path.getFileName() + ".unsynced"));
  }

  /** Shrinks it to what it holds. That is refused if a file has grown meanwhile. */
  void fill() {
    Sandbox.shell(
        """
        until mount -o remount,size=$(($(df -k --output=used %1$s | tail -1) + 4))k %1$s; do :; done
        """
            .formatted(path));
  }

  void makeRoom() {
    Sandbox.shell("mount -o remount,size=%s %s".formatted(SIZE, path));
  }

  void unmount() {
    Sandbox.shell("umount " + path);
  }
}
