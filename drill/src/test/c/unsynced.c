/*
 * An LD_PRELOAD library that records what a process has not fsynced, so that PageCache.java can drop
 * it as a power cut would. It watches the file system that holds $UNSYNCED_FOLDERS.
 *
 * $UNSYNCED_FOLDERS/INODE  A folder as it was when last fsynced: a hard link for each file, and for
 *                          each inner folder a symbolic link whose text is that folder's inode.
 * $UNSYNCED_WRITES/INODE   How to undo each change to a file since its last fsync, oldest first.
 * $UNSYNCED_WRITES/stall   While it exists, an fsync waits if its file's undo log is at least as
 *                          long as this file. It then creates "stalled".
 *
 * Writes through mmap, sendfile or copy_file_range are not seen, and so count as fsynced.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE /* It defines open() itself. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* In an undo log, this is followed by the bytes that the file had in that range. */
struct change {
  int64_t offset, length, size_before, truncates;
};

enum { AT_POSITION = -1, NAME_SIZE = 32 };

static int folders = -1, writes = -1;
static dev_t device;

/* Makes a change and its record one step, as far as an fsync can tell. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* An incomplete record would make the drill blame the process, so stop instead. */
static long must(long result, const char *what) {
  if (result < 0) {
    fprintf(stderr, "unsynced.c: %s: %s\n", what, strerror(errno));
    abort();
  }
  return result;
}

static int real_open(int folder, const char *path, int flags, mode_t mode) {
  return (int)syscall(SYS_openat, folder, path, flags, mode);
}

/* Not the C library's, which libfaketime replaces. An empty name means the descriptor itself. */
static int real_stat(int folder, const char *name, struct stat *status) {
  return (int)syscall(SYS_newfstatat, folder, name, status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
}

static int open_folder(int parent, const char *name) {
  return real_open(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
}

__attribute__((constructor)) static void start(void) {
  const char *folders_path = getenv("UNSYNCED_FOLDERS"), *writes_path = getenv("UNSYNCED_WRITES");
  if (folders_path && writes_path) {
    struct stat status;
    folders = (int)must(open_folder(AT_FDCWD, folders_path), folders_path);
    must(real_stat(folders, "", &status), folders_path);
    device = status.st_dev;
    writes = (int)must(open_folder(AT_FDCWD, writes_path), writes_path);
  }
}

static bool watched(int folder, const char *name, struct stat *status) {
  return writes >= 0 && real_stat(folder, name, status) == 0 && status->st_dev == device;
}

static bool watched_file(int folder, const char *name, struct stat *status) {
  return watched(folder, name, status) && S_ISREG(status->st_mode);
}

static char *inode_name(char name[NAME_SIZE], const struct stat *status) {
  snprintf(name, NAME_SIZE, "%ju", (uintmax_t)status->st_ino);
  return name;
}

/* Call it under the lock, before the change. */
static void record(int file, int64_t offset, int64_t length, bool truncates) {
  struct stat status;
  must(real_stat(file, "", &status), "stat");
  int64_t rest = status.st_size > offset ? status.st_size - offset : 0;
  struct change change = {offset, truncates ? rest : length, status.st_size, truncates};
  size_t saved = (size_t)(change.length < rest ? change.length : rest);
  char name[NAME_SIZE], *entry = calloc(1, sizeof change + saved);
  must(entry ? 0 : -1, "calloc");
  memcpy(entry, &change, sizeof change);
  if (saved > 0 && pread(file, entry + sizeof change, saved, offset) < 0) {
    snprintf(name, NAME_SIZE, "/proc/self/fd/%d", file); /* It is open only for writing. */
    int readable = (int)must(real_open(AT_FDCWD, name, O_RDONLY | O_CLOEXEC, 0), name);
    must(pread(readable, entry + sizeof change, saved, offset), "pread");
    close(readable);
  }
  int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
  int log = (int)must(real_open(writes, inode_name(name, &status), flags, 0600), "an undo log");
  long size = (long)(sizeof change + saved);
  must(syscall(SYS_write, log, entry, size) == size ? 0 : -1, "an undo log");
  close(log);
  free(entry);
}

/* With its last name a file is gone for good, so its undo log would only take up room. */
static int remove_name(int folder, const char *name) {
  struct stat status;
  char inode[NAME_SIZE];
  bool last = watched_file(folder, name, &status) && status.st_nlink == 1;
  int result = unlinkat(folder, name, 0);
  if (last && result == 0) {
    unlinkat(writes, inode_name(inode, &status), 0);
  }
  return result;
}

int unlink(const char *path) {
  pthread_mutex_lock(&lock);
  int result = remove_name(AT_FDCWD, path);
  pthread_mutex_unlock(&lock);
  return result;
}

static void remove_listing(const char *name) {
  int listing = open_folder(folders, name);
  if (listing >= 0) {
    DIR *entries = fdopendir(listing);
    for (struct dirent *entry; (entry = readdir(entries));) {
      remove_name(listing, entry->d_name);
    }
    closedir(entries);
    must(unlinkat(folders, name, AT_REMOVEDIR), name);
  }
}

/* Lists into "draft", and gives false if another thread renamed or deleted an entry meanwhile. */
static bool draft_listing(int folder) {
  remove_listing("draft");
  must(mkdirat(folders, "draft", 0700), "draft");
  int draft = (int)must(open_folder(folders, "draft"), "draft");
  DIR *entries = fdopendir((int)must(open_folder(folder, "."), "a folder"));
  bool whole = true;
  for (struct dirent *entry; whole && (entry = readdir(entries));) {
    const char *name = entry->d_name;
    char inode[NAME_SIZE];
    struct stat status;
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
      whole = real_stat(folder, name, &status) == 0 &&
              (S_ISDIR(status.st_mode) ? symlinkat(inode_name(inode, &status), draft, name)
                                       : linkat(folder, name, draft, name, 0)) == 0;
      must(whole || errno == ENOENT || errno == EEXIST ? 0 : -1, name);
    }
  }
  closedir(entries);
  close(draft);
  return whole;
}

/* The listing is replaced in one step, since the process may be killed at any time. */
static void sync_folder(int folder, const char *inode) {
  while (!draft_listing(folder)) {
  }
  if (renameat2(folders, "draft", folders, inode, RENAME_EXCHANGE) < 0) {
    must(renameat(folders, "draft", folders, inode), inode);
  }
  remove_listing("draft");
}

static void wait_while_stalled(const char *inode) {
  struct stat stall, log;
  while (real_stat(writes, "stall", &stall) == 0 &&
         (real_stat(writes, inode, &log) == 0 ? log.st_size : 0) >= stall.st_size) {
    close(real_open(writes, "stalled", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 20000000}, NULL);
  }
}

int fsync(int file) {
  struct stat status;
  char inode[NAME_SIZE];
  if (!watched(file, "", &status)) {
    return (int)syscall(SYS_fsync, file);
  }
  wait_while_stalled(inode_name(inode, &status));
  pthread_mutex_lock(&lock);
  if (!S_ISDIR(status.st_mode)) {
    unlinkat(writes, inode, 0);
  } else if (status.st_nlink > 0) {
    sync_folder(file, inode);
  }
  pthread_mutex_unlock(&lock);
  return 0;
}

int fdatasync(int file) { return fsync(file); }

static ssize_t real_write(int file, const struct iovec *parts, int count, off_t offset) {
  return offset == AT_POSITION ? syscall(SYS_writev, file, parts, count)
                               : syscall(SYS_pwritev, file, parts, count, offset, 0L);
}

static ssize_t recorded_write(int file, const struct iovec *parts, int count, off_t offset) {
  struct stat status;
  if (!watched_file(file, "", &status)) {
    return real_write(file, parts, count, offset);
  }
  int flags = fcntl(file, F_GETFL);
  int64_t length = 0;
  for (int i = 0; i < count; i++) {
    length += (int64_t)parts[i].iov_len;
  }
  pthread_mutex_lock(&lock);
  int from = flags & O_APPEND ? SEEK_END : SEEK_CUR;
  record(file, offset == AT_POSITION ? lseek(file, 0, from) : offset, length, false);
  ssize_t written = real_write(file, parts, count, offset);
  pthread_mutex_unlock(&lock);
  if (written >= 0 && (flags & O_DSYNC)) {
    fsync(file);
  }
  return written;
}

ssize_t writev(int file, const struct iovec *parts, int count) {
  return recorded_write(file, parts, count, AT_POSITION);
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset) {
  return recorded_write(file, &(struct iovec){(void *)bytes, length}, 1, offset);
}

ssize_t write(int file, const void *bytes, size_t length) {
  return pwrite(file, bytes, length, AT_POSITION);
}

int ftruncate(int file, off_t size) {
  struct stat status;
  pthread_mutex_lock(&lock);
  if (watched_file(file, "", &status)) {
    record(file, size, 0, true);
  }
  int result = (int)syscall(SYS_ftruncate, file, size);
  pthread_mutex_unlock(&lock);
  return result;
}

static int recorded_open(int folder, const char *path, int flags, va_list rest) {
  mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  struct stat status;
  bool truncates = (flags & O_TRUNC) && watched_file(folder, path, &status);
  int file = real_open(folder, path, truncates ? flags & ~O_TRUNC : flags, mode);
  if (truncates && file >= 0) {
    must(ftruncate(file, 0), path);
  }
  return file;
}

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int file = recorded_open(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return file;
}

int openat(int folder, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int file = recorded_open(folder, path, flags, rest);
  va_end(rest);
  return file;
}

/* On a 64-bit system these are the same calls. */
ssize_t pwrite64(int, const void *, size_t, off64_t) __attribute__((alias("pwrite")));
int ftruncate64(int, off64_t) __attribute__((alias("ftruncate")));
int open64(const char *, int, ...) __attribute__((alias("open")));
int openat64(int, const char *, int, ...) __attribute__((alias("openat")));
