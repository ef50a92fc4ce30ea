package dev.cellar.cli.transfer;

import dev.cellar.backup.BackupStore;
import dev.cellar.backup.FolderStore;
import dev.cellar.cli.LocalPath;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Where a command line says that a backup is. */
sealed interface BackupPlace {
  BackupStore open();

  record Folder(Path path) implements BackupPlace {
    @Override
    public BackupStore open() {
      return new FolderStore(path);
    }
  }

  /** The prefix is empty, or ends in a slash. */
  record Bucket(String name, String prefix) implements BackupPlace {
    @Override
    public BackupStore open() {
      return BucketStore.open(this);
    }
  }

  /** Its refusals do not repeat a bucket's URL, in which somebody may have put a key. */
  final class Converter implements ITypeConverter<BackupPlace> {
    private static final String SCHEME = "s3://";
    private static final Pattern BUCKET =
        Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{1,253}[A-Za-z0-9]");
    private static final Pattern UNFIT = Pattern.compile("[\\p{Cntrl}?#]");

    @Override
    public BackupPlace convert(String text) {
      if (!text.regionMatches(true, 0, SCHEME, 0, SCHEME.length())) {
        return new Folder(LocalPath.of(text));
      }
      List<String> names =
          List.of(text.substring(SCHEME.length()).replaceFirst("/+$", "").split("/", -1));
      if (!BUCKET.matcher(names.getFirst()).matches()) {
        throw new TypeConversionException(
            "s3:// takes only a bucket's name and a prefix; the server goes in AWS_ENDPOINT_URL,"
                + " and the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
      }
      StringBuilder prefix = new StringBuilder();
      for (String name : names.subList(1, names.size())) {
        if (List.of("", ".", "..").contains(name) || UNFIT.matcher(name).find()) {
          throw new TypeConversionException(
              "a prefix cannot have ?, # or a control character, or a part that is empty, . or ..");
        }
        prefix.append(name).append('/');
      }
      return new Bucket(names.getFirst(), prefix.toString());
    }
  }
}
