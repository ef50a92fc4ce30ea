package dev.cellar.cli.transfer;

import dev.cellar.backup.BackupStore;
import dev.cellar.util.Bytes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.exception.RetryableException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.AbortableInputStream;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.ObjectIdentifier;
import software.amazon.awssdk.services.s3.model.S3Error;
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.utils.Md5Utils;

/** A backup's files as the objects under a prefix of an S3 bucket. */
final class BucketStore implements BackupStore {
  private static final int KEYS_PER_DELETE = 1000;

  private final String bucket;
  private final String prefix;
  private final BucketClient client = new BucketClient();

  private BucketStore(BackupPlace.Bucket place) {
    bucket = place.name();
    prefix = place.prefix();
  }

  /** Gives the interface, so that a command on a folder loads nothing of the SDK. */
  static BackupStore open(BackupPlace.Bucket place) {
    return new BucketStore(place);
  }

  @Override
  public String locate(String name) {
    return "s3://" + bucket + "/" + prefix + name;
  }

  @Override
  public Optional<Bytes> read(String name, long offset, int maxBytes) {
    GetObjectRequest request =
        GetObjectRequest.builder()
            .bucket(bucket)
            .key(prefix + name)
            .range("bytes=" + offset + "-" + (offset + maxBytes - 1))
            .build();
    return client.call(
        "read " + locate(name),
        s3 -> {
          try {
            return Optional.of(s3.getObject(request, (head, in) -> body(head, in, maxBytes)));
          } catch (NoSuchKeyException _) {
            return Optional.empty();
          } catch (S3Exception e) {
            if (e.statusCode() == 416) { // The object ends before the offset.
              return Optional.of(Bytes.EMPTY);
            }
            throw e;
          }
        });
  }

  /** A cut download is tried again, and never taken for a short file. */
  private static Bytes body(GetObjectResponse head, AbortableInputStream in, int maxBytes) {
    try {
      byte[] content = in.readNBytes(maxBytes);
      if (head.contentLength() != null
          && content.length < Math.min(head.contentLength(), maxBytes)) {
        throw RetryableException.create("the download was cut short");
      }
      return Bytes.wrap(content);
    } catch (IOException e) {
      throw RetryableException.create("the download failed", e);
    }
  }

  @Override
  public Map<String, Long> list(String folder) {
    String start = folder.isEmpty() ? prefix : prefix + folder + "/";
    return client.call(
        "list " + locate(folder),
        s3 -> {
          Map<String, Long> sizes = new HashMap<>();
          for (ListObjectsV2Response page :
              s3.listObjectsV2Paginator(it -> it.bucket(bucket).prefix(start).delimiter("/"))) {
            page.contents().forEach(it -> sizes.put(it.key().substring(start.length()), it.size()));
            page.commonPrefixes()
                .forEach(
                    it -> sizes.put(it.prefix().substring(start.length()).replace("/", ""), 0L));
          }
          sizes.remove(""); // Consoles make a folder as an empty object of its name.
          return sizes;
        });
  }

  @Override
  public void put(String name, Bytes content) {
    replace(name, content);
  }

  @Override
  public boolean create(String name, Bytes content) {
    return client.call(
        "write " + locate(name),
        s3 -> {
          try {
            return upload(s3, name, content, "*");
          } catch (S3Exception e) {
            if (e.statusCode() == 412) {
              return false;
            }
            throw e;
          }
        });
  }

  @Override
  public void replace(String name, Bytes content) {
    client.call("write " + locate(name), s3 -> upload(s3, name, content, null));
  }

  private boolean upload(S3Client s3, String name, Bytes content, @Nullable String ifNoneMatch) {
    byte[] bytes = content.array();
    s3.putObject(
        it ->
            it.bucket(bucket)
                .key(prefix + name)
                .contentMD5(Md5Utils.md5AsBase64(bytes))
                .ifNoneMatch(ifNoneMatch),
        RequestBody.fromContentProvider(
            () -> new ByteArrayInputStream(bytes), bytes.length, "application/octet-stream"));
    return true;
  }

  @Override
  public void delete(String folder, Collection<String> names) {
    String what = "delete from " + locate(folder);
    for (List<ObjectIdentifier> keys :
        names.stream()
            .map(name -> ObjectIdentifier.builder().key(prefix + folder + "/" + name).build())
            .gather(Gatherers.windowFixed(KEYS_PER_DELETE))
            .toList()) {
      List<S3Error> errors =
          client.call(
              what,
              s3 ->
                  s3.deleteObjects(
                          it -> it.bucket(bucket).delete(all -> all.objects(keys).quiet(true)))
                      .errors());
      if (!errors.isEmpty()) {
        S3Error first = errors.getFirst();
        throw client.failure(
            what, "the server answered " + first.code() + " (" + first.message() + ")");
      }
    }
  }

  @Override
  public boolean lock() {
    return false;
  }

  @Override
  public void unlock() {}

  @Override
  public void close() {
    client.close();
  }
}
