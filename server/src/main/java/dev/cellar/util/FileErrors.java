package dev.cellar.util;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;

/** Puts errors of the file system into words. For the common ones, Java gives only the path. */
public final class FileErrors {
  private FileErrors() {}

  public static String reason(IOException error) {
    return switch (error) {
      case NoSuchFileException it -> it.getFile() + " does not exist";
      case AccessDeniedException it -> "permission is denied for " + it.getFile();
      case FileAlreadyExistsException it -> it.getFile() + " is a file that is in the way";
      case NotDirectoryException it -> it.getFile() + " is not a folder";
      default -> String.valueOf(error.getMessage());
    };
  }
}
