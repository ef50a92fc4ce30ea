package dev.cellar.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A print stream that remembers why a write failed. An ordinary one says only that one did. */
public final class StandardOutput extends PrintStream {
  private static final class Recorder extends FilterOutputStream {
    volatile @Nullable String failure;

    Recorder(OutputStream out) {
      super(out);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      try {
        out.write(bytes, offset, length);
      } catch (IOException e) {
        failure = e.getMessage();
        throw e;
      }
    }
  }

  private final Recorder recorder;

  StandardOutput(OutputStream out) {
    Recorder recording = new Recorder(out);
    super(recording, true, UTF_8);
    recorder = recording;
  }

  /** Flushes the stream, and throws if any write to it has failed. */
  public static void check(PrintStream out) {
    if (out.checkError()) {
      String reason = out instanceof StandardOutput known ? known.recorder.failure : null;
      throw new OutputException(
          "cannot write to standard output" + (reason == null ? "" : ": " + reason),
          reason != null && isBrokenPipe(reason));
    }
  }

  /** Java gives only the system's translated text, so this breaks a pipe to have one to compare. */
  private static boolean isBrokenPipe(String reason) {
    try {
      Pipe pipe = Pipe.open();
      pipe.source().close();
      try (Pipe.SinkChannel sink = pipe.sink()) {
        sink.write(ByteBuffer.allocate(1));
      }
      return false;
    } catch (IOException e) {
      return Objects.equals(reason, e.getMessage());
    }
  }
}
