// How a process ends: by its own exit, in a crash, or with the test.
#include "stepped.h"
#include <execinfo.h>
#include <link.h>
#include <sys/mman.h>

enum { CRASH_STACK_SIZE = 1 << 18, MOST_FRAMES = 64, MOST_OBJECTS = 4096 };

typedef struct {
  const char *names[MOST_OBJECTS];
  int count;
} Objects;

static int note_object(struct dl_phdr_info *object, size_t size, void *found) {
  Objects *objects = found;
  objects->names[objects->count++] = *object->dlpi_name ? object->dlpi_name : NULL;
  return objects->count == MOST_OBJECTS;
}

// Write gcov's counts, which a process that runs no exit handlers would lose. The program and each
// of its libraries and components has counts of its own.
static void save_findings(void) {
  static Objects objects;
  objects.count = 0;
  dl_iterate_phdr(note_object, &objects);
  for (int index = 0; index < objects.count; index++) {
    void *object = dlopen(objects.names[index], RTLD_LAZY | RTLD_NOLOAD);
    void (*dump_counts)(void) = object ? dlsym(object, "__gcov_dump") : NULL;
    if (dump_counts)
      dump_counts();
  }
}

static void tell_exit(int status, void *unused) {
  if (!me)
    return;
  put(OP_EXITED, 0, status & 0xff, 0, NULL, 0);
  flush();
}

void _exit(int status) {
  tell_exit(status, NULL);
  for (;;)
    REAL(syscall)(SYS_exit_group, status);
}

void _Exit(int status) { _exit(status); }

void stop(void) {
  flush();
  me = NULL;
  save_findings();
  fflush(NULL);
  put(OP_STOPPED, 0, 0, 0, NULL, 0);
  flush();
  for (;;) // if it exited, its parent might see that before it is stopped itself
    REAL(pause)();
}

static void tell_frame(char *address) {
  Dl_info place;
  struct link_map *object;
  if (dladdr1(address, &place, (void **)&object, RTLD_DL_LINKMAP))
    put(OP_FRAME, 0, address - (char *)object->l_addr, 0, object->l_name, strlen(object->l_name));
}

static void crash(int number) {
  me = NULL;
  put(OP_CRASHED, 0, number, 0, NULL, 0);
  flush(); // the heap may be too broken for the rest
  void *frames[MOST_FRAMES];
  int count = backtrace(frames, MOST_FRAMES);
  // The first two are this handler and its return. After the next, each lies just past a call.
  for (int index = 2; index < count; index++)
    tell_frame((char *)frames[index] - (index > 2));
  flush();
  save_findings();
  fflush(stdout);
  signal(number, SIG_DFL);
  raise(number);
}

void watch_endings(void) {
  struct sigaction action = {.sa_handler = crash, .sa_flags = SA_ONSTACK | SA_RESETHAND};
  int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
  for (size_t index = 0; index < sizeof fatal / sizeof *fatal; index++)
    sigaction(fatal[index], &action, NULL);
  on_exit(tell_exit, NULL);
}

// The handler needs a stack of its own, as the crash may be that the thread's has overflowed.
void give_crash_stack(Thread *thread) {
  thread->crash_stack = mmap(NULL, CRASH_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaltstack(&(stack_t){.ss_sp = thread->crash_stack, .ss_size = CRASH_STACK_SIZE}, NULL);
}

void take_crash_stack(Thread *thread) {
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  munmap(thread->crash_stack, CRASH_STACK_SIZE);
}
