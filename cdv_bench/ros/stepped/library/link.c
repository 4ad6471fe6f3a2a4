// The socket to the bench. It uses bare system calls, which nothing replaces or cancels.
#include "stepped.h"
#include <fcntl.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

// Above what programs and shells pick for themselves, and below the usual limit of 1024.
enum { HIGH_DESCRIPTOR = 900 };

char *answer;
int64_t timer_cost;
static int bench = -1, lifeline = -1;
static char *unsent, unread[1 << 16];
static size_t unsent_size, unsent_room, unread_from, unread_to;

static _Noreturn void give_up(void) {
  for (;;)
    REAL(syscall)(SYS_exit_group, 125);
}

static int moved_up(int descriptor, int how) {
  int moved = fcntl(descriptor, how, HIGH_DESCRIPTOR);
  if (moved < 0)
    give_up();
  close(descriptor);
  return moved;
}

// The kernel kills this process when the bench closes the pipe or dies, whatever it is doing.
static void hold_lifeline(const char *pipe) {
  lifeline = moved_up(REAL(open)(pipe, O_RDONLY | O_NONBLOCK), F_DUPFD);
  fcntl(lifeline, F_SETOWN, getpid());
  fcntl(lifeline, F_SETSIG, SIGKILL);
  fcntl(lifeline, F_SETFL, O_ASYNC | O_NONBLOCK);
}

// `address` is the name of an abstract socket, a space, and the path of the lifeline.
void connect_to_bench(const char *address) {
  if (bench >= 0) { // a fork has its parent's
    close(bench);
    close(lifeline);
  }
  unsent_size = unread_from = unread_to = 0;
  size_t length = strcspn(address, " ");
  hold_lifeline(address + length + 1);
  struct sockaddr_un name = {AF_UNIX};
  memcpy(name.sun_path + 1, address, length);
  bench = moved_up(socket(AF_UNIX, SOCK_STREAM, 0), F_DUPFD_CLOEXEC);
  if (REAL(syscall)(SYS_connect, bench, &name, offsetof(struct sockaddr_un, sun_path) + 1 + length))
    give_up();
}

void put(int op, int64_t id, int64_t a, int64_t b, const void *body, size_t size) {
  Frame frame = {size, op, id, a, b};
  size_t needed = unsent_size + sizeof frame + size;
  if (needed > unsent_room) // never small, so that a crash can be told without the heap
    unsent = realloc(unsent, unsent_room = 2 * needed + (1 << 16));
  memcpy(unsent + unsent_size, &frame, sizeof frame);
  if (size)
    memcpy(unsent + unsent_size + sizeof frame, body, size);
  unsent_size = needed;
}

void flush(void) {
  for (size_t done = 0; done < unsent_size;) {
    long sent = REAL(syscall)(SYS_sendto, bench, unsent + done, unsent_size - done, MSG_NOSIGNAL, 0, 0);
    if (sent < 0 && errno != EINTR)
      break; // the next read gives up
    done += sent > 0 ? sent : 0;
  }
  unsent_size = 0;
}

void read_body(void *body, size_t size) {
  while (size) {
    if (unread_from == unread_to) {
      long got = REAL(syscall)(SYS_read, bench, unread, sizeof unread);
      if (got < 0 && errno == EINTR)
        continue;
      if (got <= 0)
        give_up();
      unread_from = 0;
      unread_to = got;
    }
    size_t part = size < unread_to - unread_from ? size : unread_to - unread_from;
    body = mempcpy(body, unread + unread_from, part);
    unread_from += part;
    size -= part;
  }
}

// Send what has been put, and take in frames up to the one that lets this process go on.
Frame exchange(void) {
  flush();
  for (Frame frame;;) {
    read_body(&frame, sizeof frame);
    switch (frame.op) {
    case OP_ANSWER:
      answer = realloc(answer, frame.size + 1);
      read_body(answer, frame.size);
      answer[frame.size] = 0;
      return frame;
    case OP_GO:
      return frame;
    case OP_TIME:
      now = frame.a;
      break;
    case OP_WELCOME:
      entropy = frame.a;
      timer_cost = frame.b;
      break;
    case OP_STOP:
      end_test();
      break;
    case OP_ABORT:
      abort();
    default:
      receive(frame);
    }
  }
}

Frame ask(int op, int64_t id, int64_t a, int64_t b, const void *body, size_t size) {
  put(op, id, a, b, body, size);
  return exchange();
}

// Returns only if the bench lets a call go ahead that simulated time may not be able to hold.
void ask_leave(const char *call, const char *target) {
  if (!me)
    return;
  char text[512];
  snprintf(text, sizeof text, "%s\n%s", call, target);
  ask(OP_LEAVE, 0, 0, 0, text, strlen(text));
}

// For the reporter in a Python process.
void cdv_report(const char *text) {
  put(OP_REPORT, 0, 0, 0, text, strlen(text));
}
