// `operator new`, for objects the size of a pointer, which get the same address in every run.
//
// rcl's handles are such objects, and rclcpp orders callbacks by a hash of their addresses. The
// bench also turns address randomisation off, but a container may forbid that, and then a longer
// name or path would still move them.
#include "stepped.h"
#include <sys/mman.h>

enum { SLOTS = 1 << 20 };

// Far from where Linux puts anything itself, and within the smallest address space of 39 bits.
static void **const WANTED = (void **)0x2000000000;
static void **slots, **vacant;
static size_t used;

static void *take_slot(void) {
  void **slot = vacant;
  if (slot) {
    vacant = *slot;
    return slot;
  }
  if (!slots)
    slots = mmap(WANTED, SLOTS * sizeof *slots, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return used < SLOTS ? &slots[used++] : NULL;
}

void *_Znwm(size_t size) {
  void *object = size == sizeof *slots && me ? take_slot() : NULL;
  if (object || (object = malloc(size ? size : 1)))
    return object;
  return FOUND_IN(dlopen("libstdc++.so.6", RTLD_LAZY), _Znwm)(size); // which throws `bad_alloc`
}

void _ZdlPv(void *object) {
  void **slot = object;
  if (!slots || slot < slots || slot >= slots + SLOTS) {
    free(object);
  } else if (me) {
    *slot = vacant;
    vacant = slot;
  }
}

// With the size, which another allocator would otherwise take over.
void _ZdlPvm(void *object, size_t size) { _ZdlPv(object); }
