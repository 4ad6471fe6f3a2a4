// Whose turn it is. A thread runs until it waits, and then the one that has been ready longest does.
#include "stepped.h"
#include <linux/futex.h>

// A thread that has slept off one slice is polling, and need not prove it so slowly again.
enum { POLLING_SURCHARGE = 20 };

__thread Thread *me;
int64_t now;
const char signals_came;
static Thread *threads, *observer;
static int64_t tickets;
static pid_t departing;
static pthread_key_t departure;
static bool has_run, is_unobserved, is_observing_turns, is_over;

static void make_ready(Thread *thread, Outcome outcome) {
  thread->is_ready = true;
  thread->outcome = outcome;
  thread->ticket = ++tickets;
}

int wake(const void *key, int most) {
  for (int woken = 0;; woken++) {
    Thread *first = NULL;
    for (Thread *thread = threads; thread; thread = thread->next)
      if (!thread->is_ready && thread->wait.key == key && (!first || thread->ticket < first->ticket))
        first = thread;
    if (!first || woken == most)
      return woken;
    make_ready(first, WOKEN);
  }
}

// Only the running thread takes signals, or a handler would run outside its process's turn.
static void hold_signals(sigset_t *before) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, before);
}

static void interrupt(Thread *thread, int number) {
  struct sigaction action;
  if (thread->is_ready || sigaction(number, NULL, &action))
    return;
  bool is_handled = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  make_ready(thread, !is_handled ? WOKEN : action.sa_flags & SA_RESTART ? RESTARTABLE : INTERRUPTED);
}

static void deliver_signals(void) {
  sigset_t pending;
  sigpending(&pending);
  for (int number = 1; number < NSIG; number++)
    for (Thread *thread = threads; thread && sigismember(&pending, number); thread = thread->next)
      if (!sigismember(&thread->mask, number)) {
        interrupt(thread, number);
        break;
      }
  wake(&signals_came, -1);
}

static void await_turn(void) {
  Frame go = exchange();
  has_run = false;
  if (go.a)
    deliver_signals();
}

static Thread *longest_ready(void) {
  Thread *first = NULL;
  for (Thread *thread = threads; thread; thread = thread->next) {
    if (!thread->is_ready && thread->wait.due <= now)
      make_ready(thread, TIMED_OUT);
    if (thread->is_ready && (!first || thread->ticket < first->ticket))
      first = thread;
  }
  return first;
}

// With no thread ready: try the probes, then the observer, and then end this process's turn.
static void idle(void) {
  int64_t due = NEVER;
  bool is_shared = false, is_any_ready = false;
  for (Thread *thread = threads; thread; thread = thread->next) {
    Wait *wait = &thread->wait;
    if (wait->probe && wait->probe(wait->subject)) {
      make_ready(thread, WOKEN);
      is_any_ready = true;
    }
    is_shared |= wait->is_shared;
    due = wait->due < due ? wait->due : due;
  }
  bool is_look_due = is_observing_turns && is_unobserved;
  if (is_any_ready || (is_look_due && wake(&observer, 1)))
    return;
  put(OP_IDLE, has_run, due, is_shared, NULL, 0);
  await_turn();
}

static Thread *next_thread(void) {
  Thread *next;
  while (!(next = longest_ready()))
    idle();
  has_run = true;
  is_unobserved = next != observer;
  return next;
}

static void hand_over(Thread *next) {
  __atomic_store_n(&next->may_run, 1, __ATOMIC_RELEASE);
  REAL(syscall)(SYS_futex, &next->may_run, FUTEX_WAKE_PRIVATE, 1);
}

static void park(void) {
  while (!__atomic_exchange_n(&me->may_run, 0, __ATOMIC_ACQUIRE))
    REAL(syscall)(SYS_futex, &me->may_run, FUTEX_WAIT_PRIVATE, 0, NULL);
  // libc frees a thread's memory after its last turn, which must not race with our allocations.
  while (departing && !REAL(syscall)(SYS_tgkill, getpid(), departing, 0))
    REAL(sched_yield)();
  departing = 0;
}

// Any outcome but TIMED_OUT may be spurious.
Outcome block(Wait wait) {
  int error = errno;
  int64_t began = now;
  hold_signals(&me->mask);
  me->is_ready = false;
  me->wait = wait;
  me->ticket = ++tickets;
  Thread *next = next_thread();
  if (next != me) {
    hand_over(next);
    park();
  }
  Outcome outcome = me->outcome;
  me->is_polling &= now == began;
  pthread_sigmask(SIG_SETMASK, &me->mask, NULL);
  errno = error;
  return outcome;
}

static void sleep_through(int64_t duration) {
  for (int64_t due = now + duration; now < due;)
    block((Wait){.due = due});
}

void charge(int64_t cost) {
  if (me->debt_time != now) {
    me->debt_time = now;
    me->debt = 0;
  }
  me->debt += me->is_polling ? POLLING_SURCHARGE * cost : cost;
  if (me->debt >= SLICE) {
    sleep_through(SLICE);
    me->is_polling = true;
  }
}

void give_way(void) {
  for (Thread *thread = threads; thread; thread = thread->next)
    if (thread != me && thread->is_ready) {
      block((Wait){.due = now});
      return;
    }
}

void finish_computing(void) {
  int64_t duration = me->computing;
  me->computing = 0;
  sleep_through(duration);
}

// A key's destructor runs after those of `thread_local`, and after `pthread_exit` too.
static void depart(void *thread) {
  if (++me->exit_rounds < 3) { // so that other keys' destructors come first
    pthread_setspecific(departure, thread);
    return;
  }
  hold_signals(NULL);
  Thread **place = &threads;
  while (*place != me)
    place = &(*place)->next;
  *place = me->next;
  wake((void *)me->id, -1);
  take_crash_stack(me);
  Thread *next = threads ? next_thread() : NULL;
  free(me);
  me = NULL;
  departing = gettid() == getpid() ? 0 : gettid(); // a main thread lingers until all have ended
  if (next)
    hand_over(next);
}

// As a program starts, and in a new fork. It returns in the process's first turn.
void become_only_thread(void) {
  Thread *thread = me;
  if (!thread) {
    thread = calloc(1, sizeof *thread);
    pthread_key_create(&departure, depart);
    pthread_setspecific(departure, thread);
    give_crash_stack(thread);
  }
  thread->id = pthread_self();
  thread->next = observer = NULL;
  thread->is_ready = true;
  threads = me = thread;
  hold_signals(&me->mask);
  await_turn();
  has_run = true;
  pthread_sigmask(SIG_SETMASK, &me->mask, NULL);
}

static void *begin(void *thread) {
  me = thread;
  park();
  pthread_setspecific(departure, me);
  give_crash_stack(me);
  pthread_sigmask(SIG_SETMASK, &me->mask, NULL);
  return me->function(me->argument);
}

// LTTng's listeners would wait on the sockets of a tracing daemon, so they are never started.
static const pthread_t LEFT_OUT = 1;

static bool is_tracer(void *function) {
  Dl_info place;
  return dladdr(function, &place) && strstr(place.dli_fname, "liblttng-ust");
}

int pthread_create(pthread_t *id, const pthread_attr_t *options, void *(*function)(void *), void *argument) {
  if (is_tracer(function)) {
    *id = LEFT_OUT;
    return 0;
  }
  if (!is_stepped())
    return REAL(pthread_create)(id, options, function, argument);
  Thread *thread = calloc(1, sizeof *thread);
  *thread = (Thread){.function = function, .argument = argument};
  hold_signals(&thread->mask);
  int error = REAL(pthread_create)(id, options, begin, thread);
  pthread_sigmask(SIG_SETMASK, &thread->mask, NULL);
  if (error) {
    free(thread);
    return error;
  }
  Thread **end = &threads;
  while (*end)
    end = &(*end)->next;
  *end = thread;
  thread->id = *id;
  make_ready(thread, WOKEN);
  return 0;
}

static Thread *thread_of(pthread_t id) {
  Thread *thread = me ? threads : NULL;
  while (thread && thread->id != id)
    thread = thread->next;
  return thread;
}

static int join(pthread_t id, void **result, int64_t due) {
  while (thread_of(id) && thread_of(id) != me)
    if (block((Wait){(void *)id, due}) == TIMED_OUT)
      return ETIMEDOUT;
  return REAL(pthread_join)(id, result);
}

int pthread_join(pthread_t id, void **result) { return join(id, result, NEVER); }

int pthread_clockjoin_np(pthread_t id, void **result, clockid_t clock, const struct timespec *time) {
  return me ? join(id, result, instant(clock, time)) : REAL(pthread_clockjoin_np)(id, result, clock, time);
}

int pthread_timedjoin_np(pthread_t id, void **result, const struct timespec *time) {
  return pthread_clockjoin_np(id, result, CLOCK_REALTIME, time);
}

int pthread_kill(pthread_t id, int number) {
  Thread *thread = thread_of(id);
  if (thread && number)
    interrupt(thread, number);
  return REAL(pthread_kill)(id, number);
}

int pthread_cancel(pthread_t id) {
  if (thread_of(id))
    ask_leave("pthread_cancel", "");
  return id == LEFT_OUT ? 0 : REAL(pthread_cancel)(id);
}

int sched_yield(void) {
  if (!me)
    return REAL(sched_yield)();
  charge(COST_OF_CALL);
  give_way();
  return 0;
}

void end_test(void) {
  if (!observer || is_over)
    stop();
  is_over = true;
  wake(&observer, 1);
}

// For the thread of a Python process's reporter. It returns false once the test is over and, with
// `every_turn`, true whenever the other threads have all come to wait.
bool cdv_observe(bool every_turn) {
  observer = me;
  is_observing_turns = every_turn;
  is_unobserved = false;
  if (!is_over)
    block((Wait){&observer, NEVER});
  return !is_over;
}

void cdv_poll(void) {
  if (me)
    charge(COST_OF_LOOK);
}

void cdv_stop(void) { stop(); }
