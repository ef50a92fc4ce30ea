package dev.cellar.bench.rig;

import static java.util.Objects.requireNonNull;

import com.sun.tools.attach.AgentInitializationException;
import com.sun.tools.attach.AgentLoadException;
import com.sun.tools.attach.AttachNotSupportedException;
import com.sun.tools.attach.VirtualMachine;
import dev.cellar.testkit.Folders;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;
import one.profiler.AsyncProfiler;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that attach async-profiler to this process and to the nodes. */
public final class Profiler {
  @Option(
      names = "--profile",
      paramLabel = "DIR",
      description =
          "Writes collapsed stacks of the client and each node, for each job. Linux only.")
  @Nullable Path folder;

  @Option(names = "--profile-event", paramLabel = "EVENT", description = "cpu, wall, alloc or lock")
  String event = "cpu";

  private @Nullable Path library;

  /**
   * Does the work, and if asked to, writes {@code JOB.client.collapsed} and one such for each node.
   */
  public <T> T during(String job, CellarRig cellar, Supplier<T> work) {
    if (folder == null) {
      return work.get();
    }
    Map<String, Long> processes = new LinkedHashMap<>(cellar.pidsByRole());
    processes.put("client", ProcessHandle.current().pid());
    String interval = event.equals("cpu") ? ",interval=2ms" : "";
    processes.values().forEach(pid -> tell(pid, "start,threads,event=" + event + interval));
    T result = work.get();
    Path into = folder.toAbsolutePath();
    into.toFile().mkdirs();
    processes.forEach((role, pid) ->
        tell(pid, "stop,threads,collapsed,file=" + into.resolve(job + "." + role + ".collapsed")));
    return result;
  }

  private void tell(long pid, String command) {
    try {
      if (pid == ProcessHandle.current().pid()) {
        AsyncProfiler.getInstance(library()).execute(command);
        return;
      }
      VirtualMachine node = VirtualMachine.attach(Long.toString(pid));
      try {
        node.loadAgentPath(library(), command);
      } finally {
        node.detach();
      }
    } catch (IOException
        | AttachNotSupportedException
        | AgentLoadException
        | AgentInitializationException e) {
      throw new IllegalStateException("the profiler failed at " + command, e);
    }
  }

  private String library() throws IOException {
    if (library == null) {
      String platform =
          System.getProperty("os.arch").equals("aarch64") ? "linux-arm64" : "linux-x64";
      library = Folders.temporary("profiler").resolve("libasyncProfiler.so");
      try (InputStream packed =
          AsyncProfiler.class.getResourceAsStream("/" + platform + "/libasyncProfiler.so")) {
        Files.copy(requireNonNull(packed), library);
      }
    }
    return library.toString();
  }
}
