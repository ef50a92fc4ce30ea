package dev.cellar.cli.transfer.mirror;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.network.SSLMode;
import com.github.shyiko.mysql.binlog.network.ServerException;
import dev.cellar.cli.CommandException;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.logging.Level;
import java.util.logging.Logger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.Configuration;
import org.mariadb.jdbc.HostAddress;
import org.mariadb.jdbc.export.SslMode;

/**
 * The source's stream of binary log events. The library logs in and asks for the stream, and no
 * more: its own loop skips events that it cannot decode, reconnects in the middle of transactions,
 * and holds whole rows and compressed transactions in memory.
 */
final class LogConnection implements AutoCloseable {
  /** The server cannot send the log from here on. */
  static final int UNREADABLE = 1236;

  private static final int FULL_PACKET = 0xFFFFFF;

  /** The library's client logs under the name of its subclass, and the rest under its package. */
  private static final List<Logger> LIBRARY_LOGS =
      List.of(
          Logger.getLogger(Login.class.getName()),
          Logger.getLogger("com.github.shyiko.mysql.binlog"));

  private final Socket socket = new TimedSocket();
  private final InputStream in;

  private static final class TimedSocket extends Socket {
    @Override
    public void connect(SocketAddress address, int timeout) throws IOException {
      super.connect(address, 10_000);
      setSoTimeout(60_000);
    }
  }

  /** Leaves the library's {@code connect} before its loop, with the socket open. */
  private static final class Requested extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private static final class Login extends BinaryLogClient {
    Login(HostAddress host, String user, String password) {
      super(host.host, host.port, user, password);
    }

    @Override
    protected void requestBinaryLogStream() throws IOException {
      super.requestBinaryLogStream();
      throw new Requested();
    }

    InputStream open() throws IOException {
      try {
        connect();
        throw new IllegalStateException("the log was not requested");
      } catch (Requested _) {
        return channel.getInputStream();
      }
    }
  }

  LogConnection(Configuration url, LogPosition from) throws IOException {
    LIBRARY_LOGS.forEach(log -> log.setLevel(Level.OFF));
    HostAddress host = url.addresses().getFirst();
    Login login =
        new Login(host, Objects.toString(url.user(), ""), Objects.toString(url.password(), ""));
    // The server ends an earlier reader that has the same id.
    login.setServerId(ThreadLocalRandom.current().nextLong(1L << 30, 1L << 31));
    login.setBinlogFilename(from.file());
    login.setBinlogPosition(from.offset());
    login.setKeepAlive(false);
    login.setConnectTimeout(0);
    login.setNetWriteTimeout(3600);
    login.setMariaDbSlaveCapability(4);
    login.setSocketFactory(() -> socket);
    login.setSSLMode(url.sslMode() == SslMode.DISABLE ? SSLMode.DISABLED : SSLMode.REQUIRED);
    if (url.sslMode() == SslMode.VERIFY_CA || url.sslMode() == SslMode.VERIFY_FULL) {
      SSLContext context = trusting(url.serverSslCert());
      login.setSslSocketFactory(plain -> {
        SSLSocket tls;
        try {
          tls =
              (SSLSocket)
                  context.getSocketFactory().createSocket(plain, host.host, host.port, true);
        } catch (IOException e) {
          throw new SocketException(e);
        }
        if (url.sslMode() == SslMode.VERIFY_FULL) {
          SSLParameters parameters = tls.getSSLParameters();
          parameters.setEndpointIdentificationAlgorithm("HTTPS");
          tls.setSSLParameters(parameters);
        }
        return tls;
      });
    }
    try {
      in = login.open();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /** The bytes of the next event, which must be read to their end before the next call. */
  InputStream next() throws IOException {
    InputStream message = new Message();
    int marker = message.read();
    if (marker == 0xFF) {
      int code = (int) new LogInput(message, 2).number(2);
      String text = new String(message.readAllBytes(), UTF_8).replaceFirst("^#.{5}", "");
      throw new ServerException(text, code, "");
    }
    if (marker != 0) {
      throw new EOFException("the source ended its binary log stream");
    }
    return message;
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException _) {
      // It only read.
    }
  }

  private static SSLContext trusting(@Nullable String certificates) throws IOException {
    try {
      if (certificates == null) {
        return SSLContext.getDefault();
      }
      byte[] pem =
          certificates.startsWith("-----")
              ? certificates.getBytes(UTF_8)
              : Files.readAllBytes(Path.of(certificates));
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (Certificate certificate :
          CertificateFactory.getInstance("X.509")
              .generateCertificates(new ByteArrayInputStream(pem))) {
        store.setCertificateEntry("authority" + store.size(), certificate);
      }
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new CommandException("serverSslCert cannot be used: " + e.getMessage());
    }
  }

  /** One message of the protocol, which goes on for as long as its packets are full. */
  private final class Message extends InputStream {
    private final byte[] one = new byte[1];
    private int left;
    private boolean more = true;

    @Override
    public int read() throws IOException {
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      while (left == 0 && more) {
        left = (int) new LogInput(in, 4).number(4) & FULL_PACKET;
        more = left == FULL_PACKET;
      }
      if (left == 0) {
        return -1;
      }
      int count = in.read(into, offset, Math.min(length, left));
      if (count < 0) {
        throw new EOFException("the source closed its binary log stream");
      }
      left -= count;
      return count;
    }
  }
}
