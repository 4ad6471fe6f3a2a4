// Clocks and sleeps. The system clock is the bench's own, so it agrees with messages' stamps.
#include "stepped.h"
#include <mqueue.h>
#include <sys/sem.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <threads.h>

static int64_t origin(clockid_t clock) {
  bool is_system = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
  return is_system ? 0 : STEADY_START;
}

static int64_t plus(int64_t start, const struct timespec *time) {
  return !time || time->tv_sec >= NEVER / SECOND / 2 ? NEVER : start + time->tv_sec * SECOND + time->tv_nsec;
}

int64_t after(const struct timespec *duration) { return plus(now, duration); }

int64_t instant(clockid_t clock, const struct timespec *time) { return plus(-origin(clock), time); }

static struct timespec as_timespec(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }

int clock_gettime(clockid_t clock, struct timespec *time) {
  if (!is_stepped())
    return REAL(clock_gettime)(clock, time);
  charge(COST_OF_LOOK);
  *time = as_timespec(origin(clock) + now);
  return 0;
}

int gettimeofday(struct timeval *time, void *zone) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  TIMESPEC_TO_TIMEVAL(time, &exact);
  return 0;
}

time_t time(time_t *copy) {
  struct timespec exact;
  clock_gettime(CLOCK_REALTIME, &exact);
  return copy ? *copy = exact.tv_sec : exact.tv_sec;
}

int timespec_get(struct timespec *time, int base) { return clock_gettime(CLOCK_REALTIME, time) ? 0 : base; }

clock_t clock(void) {
  struct timespec exact;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &exact);
  return plus(0, &exact) / (SECOND / CLOCKS_PER_SEC);
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
  if (!is_stepped())
    return REAL(clock_nanosleep)(clock, flags, time, left);
  if (time->tv_nsec < 0 || time->tv_nsec >= SECOND)
    return EINVAL;
  finish_computing();
  int64_t due = flags & TIMER_ABSTIME ? instant(clock, time) : after(time);
  if (due <= now)
    charge(COST_OF_EMPTY_POLL);
  Outcome outcome;
  while ((outcome = block((Wait){.due = due})) == WOKEN) {
  }
  if (outcome != TIMED_OUT && left && !(flags & TIMER_ABSTIME))
    *left = as_timespec(due > now ? due - now : 0);
  return outcome == TIMED_OUT ? 0 : EINTR;
}

int nanosleep(const struct timespec *duration, struct timespec *left) {
  int error = clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left);
  return error ? FAIL(error) : 0;
}

int thrd_sleep(const struct timespec *duration, struct timespec *left) { return nanosleep(duration, left); }

int usleep(useconds_t microseconds) {
  struct timespec duration = as_timespec(microseconds * 1000LL);
  return nanosleep(&duration, NULL);
}

unsigned sleep(unsigned seconds) {
  struct timespec left = {seconds};
  return nanosleep(&left, &left) ? left.tv_sec : 0;
}

// The kernel's timers would go off in real time.

unsigned alarm(unsigned seconds) {
  if (seconds)
    ask_leave("alarm", "");
  return REAL(alarm)(seconds);
}

int setitimer(__itimer_which_t which, const struct itimerval *setting, struct itimerval *before) {
  if (setting && timerisset(&setting->it_value))
    ask_leave("setitimer", "");
  return REAL(setitimer)(which, setting, before);
}

int timer_settime(timer_t timer, int flags, const struct itimerspec *setting, struct itimerspec *before) {
  if (plus(0, &setting->it_value))
    ask_leave("timer_settime", "");
  return REAL(timer_settime)(timer, flags, setting, before);
}

int timerfd_settime(int timer, int flags, const struct itimerspec *setting, struct itimerspec *before) {
  if (plus(0, &setting->it_value))
    ask_leave("timerfd_settime", "");
  return REAL(timerfd_settime)(timer, flags, setting, before);
}

#define REFUSED(type, function, parameters, arguments)                                             \
  type function parameters {                                                                       \
    ask_leave(#function, "");                                                                      \
    return REAL(function) arguments;                                                               \
  }

// libc starts this kind of thread without passing through `pthread_create`.
REFUSED(int, thrd_create, (thrd_t *thread, thrd_start_t function, void *argument), (thread, function, argument))

// The bench notices a wait that goes on for long. These could end in real time before it does.
typedef const struct timespec *Time;
REFUSED(int, cnd_timedwait, (cnd_t *condition, mtx_t *mutex, Time time), (condition, mutex, time))
REFUSED(int, semtimedop, (int set, struct sembuf *steps, size_t count, Time time), (set, steps, count, time))
REFUSED(int, mq_timedsend, (mqd_t queue, const char *bytes, size_t size, unsigned priority, Time time),
        (queue, bytes, size, priority, time))
REFUSED(ssize_t, mq_timedreceive, (mqd_t queue, char *bytes, size_t size, unsigned *priority, Time time),
        (queue, bytes, size, priority, time))
