// The library that is preloaded into each of a controller's processes.
//
// One thread of one process runs at a time, and every clock and wait is in simulated time. So
// nothing here needs a lock. The OP_ numbers come from `protocol.py`, which documents the frames.
#pragma once
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL
#define NEVER (1LL << 62)

#define FOUND_IN(library, function)                                                                \
  ({                                                                                               \
    static __typeof__(&function) found;                                                            \
    if (!found)                                                                                    \
      found = dlsym(library, #function);                                                           \
    found;                                                                                         \
  })
// libc's own version of a function that is replaced here.
#define REAL(function) FOUND_IN(RTLD_NEXT, function)
// ROS's own. Python loads ROS privately, where neither the linker nor RTLD_NEXT would find it.
#define ROS(function) FOUND_IN(dlopen("librcl.so", RTLD_LAZY | RTLD_NOLOAD), function)
#define FAIL(code) (errno = (code), -1)

// Computing takes no simulated time, so a loop that only polls would stop the clock. Each poll is
// charged a cost in nanoseconds, and a thread that owes a whole slice at one instant sleeps it off.
// The costs are low enough that no ordinary callback comes near a slice.
enum {
  COST_OF_LOCK = 2,
  COST_OF_LOOK = 200,
  COST_OF_CALL = 1000,
  COST_OF_EMPTY_POLL = 20000,
  SLICE = 1000000,
};

typedef struct {
  uint32_t size, op;
  int64_t id, a, b;
} Frame;

// A wait ends when `key` is woken, at `due`, or once `probe(subject)` holds.
typedef struct {
  const void *key;
  int64_t due;
  bool (*probe)(void *);
  void *subject;
  bool is_shared; // another process can make the probe hold
} Wait;

// After a signal's handler has run, a wait ends as RESTARTABLE or as INTERRUPTED.
typedef enum { TIMED_OUT, WOKEN, RESTARTABLE, INTERRUPTED } Outcome;

typedef struct Thread {
  struct Thread *next;
  pthread_t id;
  void *(*function)(void *), *argument;
  int may_run, exit_rounds;
  bool is_ready, is_polling;
  Wait wait;
  Outcome outcome;
  sigset_t mask; // the program's own, while all signals are held back
  int64_t ticket, debt, debt_time;
  int64_t computing; // what its present callback has still to take
  void *crash_stack;
} Thread;

#pragma GCC visibility push(hidden)

// link.c
void connect_to_bench(const char *address);
void put(int op, int64_t id, int64_t a, int64_t b, const void *body, size_t size);
void flush(void);
void read_body(void *body, size_t size);
Frame exchange(void);
Frame ask(int op, int64_t id, int64_t a, int64_t b, const void *body, size_t size);
void ask_leave(const char *call, const char *target);
extern char *answer; // the body of the last answer
extern int64_t timer_cost;

// threads.c
extern __thread Thread *me __attribute__((tls_model("initial-exec"))); // null outside a test
extern int64_t now;
extern const char signals_came; // a key: some process has ended, or has sent a signal
void become_only_thread(void);
Outcome block(Wait wait);
int wake(const void *key, int most);
void charge(int64_t cost);
void give_way(void);
void finish_computing(void);
void end_test(void);

// clocks.c
int64_t after(const struct timespec *duration);
int64_t instant(clockid_t clock, const struct timespec *time);

// processes.c
bool is_stepped(void);
bool is_python(void);

// forks.c
void serve_forks_of_program(void);

// endings.c
void watch_endings(void);
void give_crash_stack(Thread *thread);
void take_crash_stack(Thread *thread);
_Noreturn void stop(void);

// entropy.c
extern uint64_t entropy;
void draw(void *bytes, size_t size);

// rmw.c
void receive(Frame frame);

#pragma GCC visibility pop
