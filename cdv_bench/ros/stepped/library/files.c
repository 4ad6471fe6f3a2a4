// Pipes and the like are waited for in simulated time. Sockets and devices need the bench's leave.
#include "stepped.h"
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>

// Bytes in the file that stands for /dev/urandom. Programs read a seed from it, or a few.
enum { RANDOM_FILE_SIZE = 1 << 20 };

typedef struct {
  struct pollfd *files;
  nfds_t count;
} Watched;

static bool is_any_ready(void *subject) {
  Watched *watched = subject;
  return watched->count && REAL(poll)(watched->files, watched->count, 0);
}

static Outcome await_files(struct pollfd *files, nfds_t count, int64_t due, const sigset_t *mask) {
  Watched watched = {files, count};
  if (is_any_ready(&watched))
    return WOKEN;
  charge(due <= now ? COST_OF_EMPTY_POLL : COST_OF_CALL);
  sigset_t before;
  pthread_sigmask(SIG_SETMASK, mask, &before);
  Outcome outcome = WOKEN;
  while (outcome == WOKEN && !is_any_ready(&watched))
    outcome = block((Wait){NULL, due, is_any_ready, &watched, count > 0});
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return outcome;
}

#define IN_MILLISECONDS(timeout) (timeout < 0 ? NULL : &(struct timespec){timeout / 1000, timeout % 1000 * 1000000})

int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
  if (!me)
    return REAL(ppoll)(files, count, timeout, mask);
  return await_files(files, count, after(timeout), mask) > WOKEN ? FAIL(EINTR) : REAL(poll)(files, count, 0);
}

int poll(struct pollfd *files, nfds_t count, int timeout) { return ppoll(files, count, IN_MILLISECONDS(timeout), NULL); }

int epoll_pwait2(int set, struct epoll_event *events, int most, const struct timespec *timeout, const sigset_t *mask) {
  int ready = ppoll(&(struct pollfd){set, POLLIN}, 1, timeout, mask);
  return ready < 0 ? ready : REAL(epoll_wait)(set, events, most, 0);
}

int epoll_pwait(int set, struct epoll_event *events, int most, int timeout, const sigset_t *mask) {
  return me ? epoll_pwait2(set, events, most, IN_MILLISECONDS(timeout), mask)
            : REAL(epoll_pwait)(set, events, most, timeout, mask);
}

int epoll_wait(int set, struct epoll_event *events, int most, int timeout) {
  return epoll_pwait(set, events, most, timeout, NULL);
}

int pselect(int count, fd_set *in, fd_set *out, fd_set *urgent, const struct timespec *timeout, const sigset_t *mask) {
  if (!me)
    return REAL(pselect)(count, in, out, urgent, timeout, mask);
  struct pollfd files[FD_SETSIZE];
  nfds_t used = 0;
  for (int file = 0; file < count && file < FD_SETSIZE; file++) {
    short events = (in && FD_ISSET(file, in) ? POLLIN : 0) | (out && FD_ISSET(file, out) ? POLLOUT : 0) |
                   (urgent && FD_ISSET(file, urgent) ? POLLPRI : 0);
    if (events)
      files[used++] = (struct pollfd){file, events};
  }
  if (await_files(files, used, after(timeout), mask) > WOKEN)
    return FAIL(EINTR);
  return REAL(pselect)(count, in, out, urgent, &(struct timespec){0}, NULL);
}

int select(int count, fd_set *in, fd_set *out, fd_set *urgent, struct timeval *timeout) {
  if (!me || !timeout)
    return me ? pselect(count, in, out, urgent, NULL, NULL) : REAL(select)(count, in, out, urgent, timeout);
  struct timespec duration = {timeout->tv_sec, timeout->tv_usec * 1000};
  int64_t due = after(&duration);
  int ready = pselect(count, in, out, urgent, &duration, NULL);
  int64_t left = due > now ? due - now : 0;
  *timeout = (struct timeval){left / SECOND, left % SECOND / 1000};
  return ready;
}

// False if a signal came first.
static bool await_input(int file, int flags) {
  struct pollfd input = {file, POLLIN};
  if (!me || file < 0 || REAL(poll)(&input, 1, 0))
    return true;
  if (flags & MSG_DONTWAIT || fcntl(file, F_GETFL) & O_NONBLOCK) {
    charge(COST_OF_EMPTY_POLL);
    return true;
  }
  Outcome outcome;
  while ((outcome = await_files(&input, 1, NEVER, NULL)) == RESTARTABLE) {
  }
  return outcome == WOKEN;
}

ssize_t read(int file, void *bytes, size_t size) {
  return !size || await_input(file, 0) ? REAL(read)(file, bytes, size) : FAIL(EINTR);
}

ssize_t readv(int file, const struct iovec *parts, int count) {
  return await_input(file, 0) ? REAL(readv)(file, parts, count) : FAIL(EINTR);
}

int eventfd_read(int file, uint64_t *count) { return read(file, count, sizeof *count) < 0 ? -1 : 0; }

ssize_t recv(int file, void *bytes, size_t size, int flags) {
  return await_input(file, flags) ? REAL(recv)(file, bytes, size, flags) : FAIL(EINTR);
}

ssize_t recvfrom(int file, void *bytes, size_t size, int flags, __SOCKADDR_ARG sender, socklen_t *length) {
  return await_input(file, flags) ? REAL(recvfrom)(file, bytes, size, flags, sender, length) : FAIL(EINTR);
}

ssize_t recvmsg(int file, struct msghdr *message, int flags) {
  return await_input(file, flags) ? REAL(recvmsg)(file, message, flags) : FAIL(EINTR);
}

static void ask_for_address(const char *call, const struct sockaddr *address) {
  if (!address)
    return;
  char target[32] = "a socket";
  if (address->sa_family == AF_INET || address->sa_family == AF_INET6) // both have the port first
    sprintf(target, "port %d", ntohs(((const struct sockaddr_in *)address)->sin_port));
  ask_leave(call, target);
}

int connect(int file, __CONST_SOCKADDR_ARG address, socklen_t length) {
  ask_for_address("connect", address.__sockaddr__);
  return REAL(connect)(file, address, length);
}

int bind(int file, __CONST_SOCKADDR_ARG address, socklen_t length) {
  ask_for_address("bind", address.__sockaddr__);
  return REAL(bind)(file, address, length);
}

int listen(int file, int backlog) {
  ask_leave("listen", "a socket");
  return REAL(listen)(file, backlog);
}

ssize_t sendto(int file, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG address, socklen_t length) {
  ask_for_address("sendto", address.__sockaddr__);
  return REAL(sendto)(file, bytes, size, flags, address, length);
}

ssize_t sendmsg(int file, const struct msghdr *message, int flags) {
  ask_for_address("sendmsg", message->msg_name);
  return REAL(sendmsg)(file, message, flags);
}

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
  ask_leave("getaddrinfo", host ? host : "");
  return REAL(getaddrinfo)(host, service, hints, found);
}

// A file of seeded bytes if `path` is a random device, or else -1 once it may be opened.
static int stand_in_for(const char *path) {
  if (!path || strncmp(path, "/dev/", 5) || !is_stepped())
    return -1;
  if (strcmp(path, "/dev/urandom") && strcmp(path, "/dev/random")) {
    ask_leave("open", path);
    return -1;
  }
  int file = memfd_create("random", MFD_CLOEXEC);
  if (ftruncate(file, RANDOM_FILE_SIZE))
    abort();
  void *bytes = mmap(NULL, RANDOM_FILE_SIZE, PROT_WRITE, MAP_SHARED, file, 0);
  draw(bytes, RANDOM_FILE_SIZE);
  munmap(bytes, RANDOM_FILE_SIZE);
  return file;
}

#define OPENER(function, parameters, arguments)                                                    \
  int function parameters {                                                                        \
    va_list rest;                                                                                  \
    va_start(rest, flags);                                                                         \
    mode_t mode = va_arg(rest, mode_t);                                                            \
    va_end(rest);                                                                                  \
    int file = stand_in_for(path);                                                                 \
    return file < 0 ? REAL(function) arguments : file;                                             \
  }

OPENER(open, (const char *path, int flags, ...), (path, flags, mode))
OPENER(open64, (const char *path, int flags, ...), (path, flags, mode))
OPENER(openat, (int folder, const char *path, int flags, ...), (folder, path, flags, mode))
OPENER(openat64, (int folder, const char *path, int flags, ...), (folder, path, flags, mode))

FILE *fopen(const char *path, const char *mode) {
  int file = stand_in_for(path);
  return file < 0 ? REAL(fopen)(path, mode) : fdopen(file, mode);
}

FILE *fopen64(const char *path, const char *mode) { return fopen(path, mode); }

// What a program calls in their place when it is built with _FORTIFY_SOURCE, as Ubuntu's are.

int __open_2(const char *path, int flags) { return open(path, flags, 0); }

int __open64_2(const char *path, int flags) { return open(path, flags, 0); }

ssize_t __read_chk(int file, void *bytes, size_t size, size_t room) {
  if (size > room)
    abort();
  return read(file, bytes, size);
}

int __poll_chk(struct pollfd *files, nfds_t count, int timeout, size_t room) { return poll(files, count, timeout); }

int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *timeout, const sigset_t *mask, size_t room) {
  return ppoll(files, count, timeout, mask);
}
