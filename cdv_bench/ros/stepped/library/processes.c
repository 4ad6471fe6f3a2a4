// Joining the bench, starting other processes, and waiting for them or for their signals.
#include "stepped.h"
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

// Whoever reads our output does so only after our turn, so its pipe must hold a turn's worth.
enum { OUTPUT_ROOM = 1 << 20 };

static char address[128];
static bool has_started;
static int (*is_python_running)(void);

void cdv_join(void) {
  const char *given = getenv("CDV_STEPPED");
  if (!given)
    return;
  int error = errno;
  snprintf(address, sizeof address, "%s", given);
  is_python_running = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
  fcntl(STDOUT_FILENO, F_SETPIPE_SZ, OUTPUT_ROOM);
  fcntl(STDERR_FILENO, F_SETPIPE_SZ, OUTPUT_ROOM);
  connect_to_bench(address);
  watch_endings();
  become_only_thread();
  errno = error;
}

// Other libraries' constructors run before ours, and may read the clock or start a thread.
__attribute__((constructor)) static void start(void) {
  if (has_started || !environ)
    return;
  has_started = true;
  if (getenv("CDV_FORK_SERVER"))
    serve_forks_of_program();
  cdv_join();
}

bool is_stepped(void) {
  start();
  return me;
}

bool is_python(void) { return is_python_running && is_python_running(); }

static void announce(int op, pid_t process, int number) {
  put(op, process, number, 0, NULL, 0);
  flush(); // an `exec` would lose it
}

pid_t fork(void) {
  pid_t child = REAL(fork)();
  if (me && child > 0)
    announce(OP_SPAWNED, child, 0);
  if (me && child == 0) {
    connect_to_bench(address);
    become_only_thread();
  }
  return child;
}

// A child that shared our memory could not wait for a turn of its own.
pid_t vfork(void) { return fork(); }

#define SPAWNER(function)                                                                          \
  int function(pid_t *child, const char *program, const posix_spawn_file_actions_t *actions,       \
               const posix_spawnattr_t *options, char *const words[], char *const variables[]) {   \
    pid_t started;                                                                                 \
    int error = REAL(function)(&started, program, actions, options, words, variables);             \
    if (!error && me)                                                                              \
      announce(OP_SPAWNED, started, 0);                                                            \
    if (!error && child)                                                                           \
      *child = started;                                                                            \
    return error;                                                                                  \
  }

SPAWNER(posix_spawn)
SPAWNER(posix_spawnp)

int system(const char *command) {
  if (!me || !command)
    return REAL(system)(command);
  pid_t child;
  int status;
  if (posix_spawn(&child, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", (char *)command, NULL}, environ))
    return W_EXITCODE(127, 0);
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR)
      return -1;
  return status;
}

// Its stream is read inside libc, where the wait cannot be seen.
FILE *popen(const char *command, const char *mode) {
  ask_leave("popen", command);
  return REAL(popen)(command, mode);
}

// Whether to look for an ended child again. If not, `*result` is what the caller returns.
static bool await_child(int options, int *result) {
  if (options & WNOHANG) {
    charge(COST_OF_EMPTY_POLL);
    return false;
  }
  if (block((Wait){&signals_came, NEVER}) != INTERRUPTED)
    return true;
  *result = FAIL(EINTR);
  return false;
}

pid_t wait4(pid_t child, int *status, int options, struct rusage *usage) {
  if (!me)
    return REAL(wait4)(child, status, options, usage);
  pid_t ended;
  while (!(ended = REAL(wait4)(child, status, options | WNOHANG, usage)) && await_child(options, &ended)) {
  }
  return ended;
}

pid_t wait3(int *status, int options, struct rusage *usage) { return wait4(-1, status, options, usage); }

pid_t waitpid(pid_t child, int *status, int options) { return wait4(child, status, options, NULL); }

pid_t wait(int *status) { return wait4(-1, status, 0, NULL); }

int waitid(idtype_t kind, id_t id, siginfo_t *ended, int options) {
  if (!me)
    return REAL(waitid)(kind, id, ended, options);
  int result;
  while (!(result = REAL(waitid)(kind, id, ended, options | WNOHANG)) && !ended->si_pid &&
         await_child(options, &result)) {
  }
  return result;
}

int kill(pid_t process, int number) {
  if (me && number) // first, as it may be our own end
    announce(OP_SIGNALLED, process, number);
  return REAL(kill)(process, number);
}

int killpg(pid_t group, int number) { return kill(-group, number); }

int pause(void) {
  if (!me)
    return REAL(pause)();
  while (block((Wait){.due = NEVER}) == WOKEN) {
  }
  return FAIL(EINTR);
}

int sigsuspend(const sigset_t *mask) {
  if (!me)
    return REAL(sigsuspend)(mask);
  sigset_t before, pending;
  bool has_come = false;
  sigpending(&pending);
  for (int number = 1; number < NSIG; number++)
    has_come |= sigismember(&pending, number) > 0 && !sigismember(mask, number);
  pthread_sigmask(SIG_SETMASK, mask, &before);
  if (!has_come)
    pause();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return FAIL(EINTR);
}

static bool is_pending(void *wanted) {
  sigset_t pending;
  sigpending(&pending);
  sigandset(&pending, &pending, wanted);
  return !sigisemptyset(&pending);
}

int sigtimedwait(const sigset_t *wanted, siginfo_t *details, const struct timespec *timeout) {
  if (!me)
    return REAL(sigtimedwait)(wanted, details, timeout);
  Wait wait = {.due = after(timeout), .probe = is_pending, .subject = (void *)wanted};
  charge(COST_OF_CALL);
  while (!is_pending(wait.subject) && block(wait) != TIMED_OUT) {
  }
  return REAL(sigtimedwait)(wanted, details, &(struct timespec){0});
}

int sigwaitinfo(const sigset_t *wanted, siginfo_t *details) { return sigtimedwait(wanted, details, NULL); }

int sigwait(const sigset_t *wanted, int *number) {
  return (*number = sigtimedwait(wanted, NULL, NULL)) < 0 ? errno : 0;
}
