/* Preloaded into a controller under `--attach process`, to see where it uses wall time.
 *
 * It changes no result. It appends "use<TAB>nanoseconds<TAB>calling object" to the file that
 * CDV_WALL_TIME names, and wall_time.py decides what matters. It needs no ROS header, since
 * rcl's clocks are only passed on, and their first member is their type.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)
#define RCL_ROS_TIME 1
#define SECOND 1000000000LL
#define SITES 61 /* more than a thread has places that tell the time */
#define QUIET (SECOND / 10) /* a place in a loop is reported only this often */

static char notes[64], program[4096];
static bool is_watched; /* whether this process's use of time is reported from here */
static int (*real_clock_gettime)(clockid_t, struct timespec *);
static bool is_node; /* a wrapper script's `sleep` is no part of the controller */

__attribute__((constructor)) static void begin(void) {
  real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
  /* rclpy's executors have wall timers of their own, so Python is watched from within. */
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  const char *path = getenv("CDV_WALL_TIME");
  snprintf(notes, sizeof notes, "%s", path ? path : "");
  is_watched = path && strncmp(basename(program), "python", 6);
}

static int read_clock(clockid_t clock, struct timespec *time) {
  /* An allocator may ask for the time before any constructor has run. */
  if (!real_clock_gettime) return syscall(SYS_clock_gettime, clock, time);
  return real_clock_gettime(clock, time);
}

static int64_t nanoseconds_on(clockid_t clock) {
  struct timespec time;
  read_clock(clock, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

static void report(const char *use, int64_t nanoseconds, void *caller) {
  int error = errno;
  Dl_info found;
  char line[1024];
  const char *object = dladdr(caller, &found) ? found.dli_fname : "";
  int size = snprintf(line, sizeof line, "%s\t%lld\t%.900s\n", use, (long long)nanoseconds, object);
  int file = open(notes, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file >= 0) {
    (void)!write(file, line, size);
    close(file);
  }
  errno = error;
}

static void note(const char *use, void *caller) {
  static __thread struct { void *caller; int64_t time; } sites[SITES]
      __attribute__((tls_model("initial-exec")));
  if (!is_node || !is_watched) return;
  int64_t now = nanoseconds_on(CLOCK_MONOTONIC_COARSE);
  int site = (uintptr_t)caller % SITES;
  if (sites[site].caller == caller && now - sites[site].time < QUIET) return;
  sites[site].caller = caller;
  sites[site].time = now;
  report(use, 0, caller);
}

/* RTLD_NEXT does not see a library that came with a plugin, but the plugin's own handle does. */
static void *hidden(const char *name, void *caller) {
  Dl_info found;
  void *function = dlsym(RTLD_NEXT, name);
  if (function || !dladdr(caller, &found)) return function;
  return dlsym(dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
}

#define REAL(function, name) \
  static __typeof__(function) *real; \
  if (!real) real = hidden(name, CALLER)

static bool is_simulated(void *clock, void *caller) {
  static int (*is_overridden)(void *, bool *);
  bool overridden = false;
  if (*(int *)clock != RCL_ROS_TIME) return false;
  if (!is_overridden) is_overridden = hidden("rcl_is_enabled_ros_time_override", caller);
  is_overridden(clock, &overridden);
  return overridden;
}

int rcl_node_init(void *node, const char *name, const char *space, void *context, void *options) {
  REAL(rcl_node_init, "rcl_node_init");
  const char *watched_python = getenv("CDV_WALL_TIME_PYTHON");
  if (!is_watched && (!watched_python || strcmp(watched_python, program)))
    report("unseen", 0, CALLER);
  is_node = true;
  return real(node, name, space, context, options);
}

/* Every kind of timer, `Rate` and clock in rclcpp comes down to this. */
int rcl_clock_get_now(void *clock, int64_t *now) {
  REAL(rcl_clock_get_now, "rcl_clock_get_now");
  if (clock && is_watched && !is_simulated(clock, CALLER)) note("clock", CALLER);
  return real(clock, now);
}

/* A watchdog's timer counts even if it never fires, since at speed 1 it might have. */
typedef struct { void *members[5]; } Allocator; /* rcutils_allocator_t, which is passed by value */

int rcl_timer_init2(void *timer, void *clock, void *context, int64_t period, void *callback,
                    Allocator allocator, bool autostart) {
  REAL(rcl_timer_init2, "rcl_timer_init2");
  if (clock && is_watched && *(int *)clock != RCL_ROS_TIME) report("timer", period, CALLER);
  return real(timer, clock, context, period, callback, allocator, autostart);
}

#define RCLCPP_SLEEP_FOR \
  "_ZN6rclcpp9sleep_forERKNSt6chrono8durationIlSt5ratioILl1ELl1000000000EEEE" \
  "St10shared_ptrINS_7ContextEE"
bool rclcpp_sleep_for(void *duration, void *context) __asm__(RCLCPP_SLEEP_FOR);
bool rclcpp_sleep_for(void *duration, void *context) {
  REAL(rclcpp_sleep_for, RCLCPP_SLEEP_FOR);
  note("sleep", CALLER);
  return real(duration, context);
}

int nanosleep(const struct timespec *time, struct timespec *left) {
  REAL(nanosleep, "nanosleep");
  note("sleep", CALLER);
  return real(time, left);
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
  REAL(clock_nanosleep, "clock_nanosleep");
  note("sleep", CALLER);
  return real(clock, flags, time, left);
}

int usleep(useconds_t microseconds) {
  REAL(usleep, "usleep");
  note("sleep", CALLER);
  return real(microseconds);
}

unsigned sleep(unsigned seconds) {
  REAL(sleep, "sleep");
  note("sleep", CALLER);
  return real(seconds);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  bool is_cpu_time =
      clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  if (!is_cpu_time) note("reading", CALLER);
  return read_clock(clock, time);
}

/* std::chrono's clocks are in libstdc++, which would otherwise seem to be the caller. */
int64_t steady_clock_now(void) __asm__("_ZNSt6chrono3_V212steady_clock3nowEv");
int64_t steady_clock_now(void) {
  note("reading", CALLER);
  return nanoseconds_on(CLOCK_MONOTONIC);
}

int64_t system_clock_now(void) __asm__("_ZNSt6chrono3_V212system_clock3nowEv");
int64_t system_clock_now(void) {
  note("reading", CALLER);
  return nanoseconds_on(CLOCK_REALTIME);
}
