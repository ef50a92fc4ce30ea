package dev.cellar.drill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.drill.PageCache.Survivors;
import dev.cellar.testkit.ChildProcess;
import dev.cellar.testkit.Cluster;
import dev.cellar.testkit.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Shell commands run under the real library. {@code sync PATH} fsyncs that file or folder. */
class PageCacheTest {
  private static final String SYNCED = "printf old >a; sync a .; ";

  private Path disk;
  private PageCache cache;

  @BeforeEach
  void mount() throws IOException {
    disk = Files.createTempDirectory(Sandbox.MEMORY, "page-cache");
    cache = new PageCache(disk, disk.resolve("writes"));
  }

  @AfterEach
  void unmount() {
    Folders.delete(disk);
  }

  @Test
  void bytesLastOnceTheirFileIsSynced() {
    assertThat(afterCut(SYNCED + "printf er >>a")).isEqualTo("a=old");
    assertThat(afterCut("printf x >a")).isEqualTo("a=old");
    assertThat(afterCut("printf newer | dd of=a conv=notrunc; truncate -s 1 a")).isEqualTo("a=old");
    assertThat(afterCut("printf er >>a; sync a; printf st >>a")).isEqualTo("a=older");
    assertThat(afterCut("printf new | dd of=a oflag=sync")).isEqualTo("a=new");
  }

  @Test
  void namesLastOnceTheirFolderIsSynced() {
    assertThat(afterCut(SYNCED + "printf new >b; sync b")).isEqualTo("a=old");
    assertThat(afterCut("printf new >b; sync b; mv b a")).isEqualTo("a=old");
    assertThat(afterCut("rm a")).isEqualTo("a=old");
    assertThat(afterCut("mkdir d; printf new >d/b; sync d/b d")).isEqualTo("a=old");
    assertThat(afterCut("printf new >b; mv b a; sync .")).isEqualTo("a=");
    assertThat(afterCut("rm a; mkdir d; printf new >d/b; sync d/b d; mv d e; sync ."))
        .isEqualTo("e/b=new");
    assertThat(afterCut("rm -r e")).isEqualTo("e/b=new");
  }

  @Test
  void aStalledWriteIsTorn() throws IOException {
    String overwrite = "yes n | tr -d '\\n' | dd of=a bs=64k count=1 iflag=fullblock conv=notrunc";
    afterCut("truncate -s 64k a; sync a .");
    cache.stall(1000);
    ChildProcess writer =
        ChildProcess.start(shell(overwrite + "; exec sync a"), disk.resolve("log"));
    Cluster.eventually().until(cache::stalled);
    writer.kill();

    assertThat(cache.cut(Survivors.FIRST, new Random(1))).hasSize(1);
    assertThat(Files.readString(cache.root.resolve("a"))).hasSize(65536).matches("n+\\x00+");

    ChildProcess.run(shell(overwrite));
    cache.cut(Survivors.ANY, new Random(1));
    assertThat(Files.readString(cache.root.resolve("a"))).hasSize(65536).contains("\0n");
  }

  private String afterCut(String script) {
    ChildProcess.run(shell(script));
    cache.cut(Survivors.NONE, new Random(1));
    return ChildProcess.run(shell("find * -type f -printf %p= -exec cat {} ';'"));
  }

  private List<String> shell(String script) {
    List<String> command = new ArrayList<>(cache.enter());
    // The shell's own printf may write from inside the C library, where no call can be replaced.
    String printf = "printf() { env printf \"$1\" | dd status=none; }; ";
    command.addAll(List.of("sh", "-ec", printf + "cd " + cache.root + "; " + script));
    return command;
  }
}
