// Locks, condition variables, semaphores and futexes. Each is tried for real, and never waited for.
#include "stepped.h"
#include <linux/futex.h>
#include <semaphore.h>
#include <stdarg.h>

// How glibc marks what is shared between processes, a condition's clock, and a running `once`.
enum { MUTEX_SHARED = 128, CONDITION_SHARED = 1, CONDITION_MONOTONIC = 2, ONCE_RUNNING = 1 };

#define TAKE(attempt, lock, due)                                                                   \
  ({                                                                                               \
    int error;                                                                                     \
    while ((error = attempt(lock)) == EBUSY && block((Wait){(void *)lock, due}) != TIMED_OUT) {    \
    }                                                                                              \
    error == EBUSY ? ETIMEDOUT : error;                                                            \
  })

#define RELEASE(function, type, most)                                                              \
  int function(type *lock) {                                                                       \
    int result = REAL(function)(lock);                                                             \
    if (me)                                                                                        \
      wake((void *)lock, most);                                                                    \
    return result;                                                                                 \
  }

RELEASE(pthread_mutex_unlock, pthread_mutex_t, 1)
RELEASE(pthread_rwlock_unlock, pthread_rwlock_t, -1)
RELEASE(pthread_spin_unlock, pthread_spinlock_t, 1)
RELEASE(pthread_cond_signal, pthread_cond_t, 1)
RELEASE(pthread_cond_broadcast, pthread_cond_t, -1)
RELEASE(sem_post, sem_t, 1)

// The plain, the timed and the clocked way to take one kind of lock.
#define TAKERS(plain, timed, clocked, type, take)                                                  \
  int plain(type *lock) { return me ? take(lock, NEVER) : REAL(plain)(lock); }                     \
  int clocked(type *lock, clockid_t clock, const struct timespec *time) {                          \
    return me ? take(lock, instant(clock, time)) : REAL(clocked)(lock, clock, time);               \
  }                                                                                                \
  int timed(type *lock, const struct timespec *time) { return clocked(lock, CLOCK_REALTIME, time); }

static int take_mutex(pthread_mutex_t *mutex, int64_t due) {
  if (!is_python()) // whose own lock is taken around each file that an import looks for
    charge(COST_OF_LOCK);
  if (mutex->__data.__kind & MUTEX_SHARED && mutex->__data.__lock)
    ask_leave("pthread_mutex_lock", "a mutex that processes share");
  return TAKE(REAL(pthread_mutex_trylock), mutex, due);
}

static int take_to_read(pthread_rwlock_t *lock, int64_t due) { return TAKE(pthread_rwlock_tryrdlock, lock, due); }

static int take_to_write(pthread_rwlock_t *lock, int64_t due) { return TAKE(pthread_rwlock_trywrlock, lock, due); }

static bool is_posted(void *semaphore) {
  int value;
  return !sem_getvalue(semaphore, &value) && value > 0;
}

// Python reads the clock for each lock that it takes, which is no sign of polling.
static void refund_look(void) {
  if (me && me->debt >= COST_OF_LOOK && !me->is_polling && is_python())
    me->debt -= COST_OF_LOOK;
}

static int take_semaphore(sem_t *semaphore, int64_t due) {
  bool is_shared = ((int *)semaphore)[2]; // glibc's `private`, which is zero if it is so
  refund_look();
  while (REAL(sem_trywait)(semaphore)) {
    charge(COST_OF_CALL);
    if (is_posted(semaphore))
      continue;
    Outcome outcome = block((Wait){semaphore, due, is_shared ? is_posted : NULL, semaphore, is_shared});
    if (outcome == TIMED_OUT || outcome == INTERRUPTED)
      return FAIL(outcome == TIMED_OUT ? ETIMEDOUT : EINTR);
  }
  return 0;
}

TAKERS(pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock, pthread_mutex_t, take_mutex)
TAKERS(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, pthread_rwlock_t, take_to_read)
TAKERS(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, pthread_rwlock_t, take_to_write)
TAKERS(sem_wait, sem_timedwait, sem_clockwait, sem_t, take_semaphore)

int sem_trywait(sem_t *semaphore) {
  int result = REAL(sem_trywait)(semaphore);
  if (!result)
    refund_look();
  else if (me)
    charge(COST_OF_LOOK);
  return result;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
  int error = REAL(pthread_mutex_trylock)(mutex);
  if (error && me)
    charge(COST_OF_CALL);
  return error;
}

int pthread_spin_lock(pthread_spinlock_t *lock) {
  return me ? TAKE(pthread_spin_trylock, lock, NEVER) : REAL(pthread_spin_lock)(lock);
}

static int await_condition(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t due) {
  if (condition->__data.__wrefs & CONDITION_SHARED)
    ask_leave("pthread_cond_wait", "a condition variable that processes share");
  pthread_mutex_unlock(mutex);
  Outcome outcome = block((Wait){condition, due});
  charge(COST_OF_CALL); // not before, when it could miss its notification
  take_mutex(mutex, NEVER);
  return outcome == TIMED_OUT ? ETIMEDOUT : 0;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  return me ? await_condition(condition, mutex, NEVER) : REAL(pthread_cond_wait)(condition, mutex);
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *time) {
  return me ? await_condition(condition, mutex, instant(clock, time))
            : REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *time) {
  bool is_monotonic = condition->__data.__wrefs & CONDITION_MONOTONIC;
  return pthread_cond_clockwait(condition, mutex, is_monotonic ? CLOCK_MONOTONIC : CLOCK_REALTIME, time);
}

static bool is_settled(void *once) { return !(*(pthread_once_t *)once & ONCE_RUNNING); }

int pthread_once(pthread_once_t *once, void (*function)(void)) {
  while (me && !is_settled(once))
    block((Wait){.due = NEVER, .probe = is_settled, .subject = once});
  return REAL(pthread_once)(once, function);
}

int pthread_barrier_wait(pthread_barrier_t *barrier) {
  if (!me)
    return REAL(pthread_barrier_wait)(barrier);
  struct { unsigned arrived, round, count; } *state = (void *)barrier; // as glibc initialises it
  unsigned round = state->round;
  if (++state->arrived == state->count) {
    state->arrived = 0;
    wake(barrier, -1);
    state->round += state->count;
    give_way(); // so that the others have left before this thread can destroy it
    return PTHREAD_BARRIER_SERIAL_THREAD;
  }
  while (state->round == round)
    block((Wait){barrier, NEVER});
  return 0;
}

int pthread_barrier_destroy(pthread_barrier_t *barrier) { return me ? 0 : REAL(pthread_barrier_destroy)(barrier); }

static long futex(int *word, int operation, int value, const struct timespec *time) {
  int command = operation & FUTEX_CMD_MASK;
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
    return wake(word, value);
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
    ask_leave("futex", "an operation other than waiting and waking");
  charge(COST_OF_CALL);
  if (*word != value)
    return FAIL(EAGAIN);
  clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  int64_t due = command == FUTEX_WAIT ? after(time) : instant(clock, time);
  return block((Wait){word, due}) == TIMED_OUT ? FAIL(ETIMEDOUT) : 0;
}

// This is how `std::future`, `std::atomic::wait` and the guards of local statics wait.
long syscall(long number, ...) {
  long word[6];
  va_list words;
  va_start(words, number);
  for (int index = 0; index < 6; index++)
    word[index] = va_arg(words, long);
  va_end(words);
  switch (me ? number : -1) {
  case SYS_futex:
    return futex((int *)word[0], word[1], word[2], (void *)word[3]);
  case SYS_getrandom:
    draw((void *)word[0], word[1]);
    return word[1];
  case SYS_clock_gettime:
    return clock_gettime(word[0], (void *)word[1]);
  case SYS_nanosleep:
    return nanosleep((void *)word[0], (void *)word[1]);
  case SYS_clock_nanosleep:
    return (errno = clock_nanosleep(word[0], word[1], (void *)word[2], (void *)word[3])) ? -1 : 0;
  case SYS_sched_yield:
    return sched_yield();
  case SYS_ppoll:
  case SYS_pselect6:
  case SYS_epoll_pwait:
  case SYS_io_uring_setup:
    ask_leave("syscall", "a wait that goes round libc");
  }
  return REAL(syscall)(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}
