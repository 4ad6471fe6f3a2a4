// Waiting for messages and timers, and the few calls of rcl that lockstep has to see.
#include "middleware.h"
#include <rcl/context.h>
#include <rcl/timer.h>
#include <rcl/wait.h>

int64_t ranks;
static const char waiting; // the key of every thread that is in a wait set
static Source *listened;
static __thread bool shows_one;

// As with DDS, listeners are called on a thread of their own, since they take the program's locks.
static void *call_listeners(void *unused) {
  for (;;) {
    Source *source = listened;
    while (source && !source->unannounced)
      source = source->next_listened;
    if (!source) {
      block((Wait){&listened, NEVER});
      continue;
    }
    size_t count = source->unannounced;
    source->unannounced = 0;
    source->listener(source->listener_data, count);
  }
  return unused;
}

rmw_ret_t set_listener(Source *source, rmw_event_callback_t listener, const void *data) {
  static pthread_t caller;
  if (listener && !caller && pthread_create(&caller, NULL, call_listeners, NULL))
    return RMW_RET_ERROR;
  Source **place = &listened;
  while (*place && *place != source)
    place = &(*place)->next_listened;
  if (listener && !*place) {
    source->next_listened = NULL;
    source->unannounced = source->unread;
    *place = source;
    wake(&listened, 1);
  } else if (!listener && *place) {
    *place = source->next_listened;
  }
  source->listener = listener;
  source->listener_data = data;
  return RMW_RET_OK;
}

void stir(Source *source) {
  source->unread++;
  source->unannounced++;
  if (source->listener)
    wake(&listened, 1);
  if (source->waiters)
    wake(&waiting, -1);
}

rmw_guard_condition_t *rmw_create_guard_condition(rmw_context_t *context) {
  rmw_guard_condition_t *guard = malloc(sizeof *guard);
  *guard = (rmw_guard_condition_t){IDENTIFIER, calloc(1, sizeof(Source)), context};
  return guard;
}

rmw_ret_t rmw_destroy_guard_condition(rmw_guard_condition_t *guard) {
  if (!((Source *)guard->data)->waiters)
    free(guard->data);
  free(guard);
  return RMW_RET_OK;
}

void trigger(const rmw_guard_condition_t *guard) { stir(guard->data); }

rmw_ret_t rmw_trigger_guard_condition(const rmw_guard_condition_t *guard) {
  if (me) // an executor with several threads does this as each callback ends
    finish_computing();
  trigger(guard);
  return RMW_RET_OK;
}

rmw_wait_set_t *rmw_create_wait_set(rmw_context_t *context, size_t most) {
  rmw_wait_set_t *set = malloc(sizeof *set);
  *set = (rmw_wait_set_t){IDENTIFIER};
  return set;
}

rmw_ret_t rmw_destroy_wait_set(rmw_wait_set_t *set) {
  free(set);
  return RMW_RET_OK;
}

typedef struct {
  void **entries;
  size_t count;
} List;

enum { SUBSCRIPTIONS, SERVICES, CLIENTS, GUARDS, EVENTS, LISTS };

static Source *source_at(const List *lists, int kind, size_t index) {
  void *entry = lists[kind].entries[index];
  return entry && kind == EVENTS ? ((rmw_event_t *)entry)->data : entry;
}

#define FOR_SOURCES(lists)                                                                         \
  for (int kind = 0; kind < LISTS; kind++)                                                         \
    for (size_t index = 0; index < lists[kind].count; index++)                                     \
      for (Source *source = source_at(lists, kind, index); source; source = NULL)

static bool is_any_unread(const List *lists) {
  FOR_SOURCES(lists) if (source->unread) return true;
  return false;
}

// Leave in the lists only what is ready. True if anything is.
static bool show_ready(const List *lists) {
  Source *first[LISTS] = {0};
  bool is_any = false;
  FOR_SOURCES(lists) if (source->unread && (!first[kind] || source->rank < first[kind]->rank)) first[kind] = source;
  FOR_SOURCES(lists) {
    bool is_shown = source->unread && (!shows_one || kind >= GUARDS || source == first[kind]);
    is_any |= is_shown;
    if (!is_shown)
      lists[kind].entries[index] = NULL;
    else if (shows_one)
      source->rank = ++ranks; // if it cannot be taken now, the next has its chance
  }
  FOR_SOURCES(lists) if (kind == GUARDS) source->unread = 0;
  return is_any;
}

#define LIST(holder, entries, count) (holder ? (List){holder->entries, holder->count} : (List){0})

rmw_ret_t rmw_wait(rmw_subscriptions_t *subscriptions, rmw_guard_conditions_t *guards, rmw_services_t *services,
                   rmw_clients_t *clients, rmw_events_t *events, rmw_wait_set_t *set, const rmw_time_t *timeout) {
  List lists[LISTS] = {LIST(subscriptions, subscribers, subscriber_count), LIST(services, services, service_count),
                       LIST(clients, clients, client_count), LIST(guards, guard_conditions, guard_condition_count),
                       LIST(events, events, event_count)};
  int64_t due = timeout && timeout->sec < NEVER / SECOND ? after(&(struct timespec){timeout->sec, timeout->nsec}) : NEVER;
  FOR_SOURCES(lists) source->waiters++;
  give_way();
  while (due > now && !is_any_unread(lists))
    block((Wait){&waiting, due});
  FOR_SOURCES(lists) source->waiters--;
  return show_ready(lists) ? RMW_RET_OK : RMW_RET_TIMEOUT;
}

typedef struct Timer {
  struct Timer *next;
  const void *state;
  int64_t rank;
} Timer;

static Timer *timers;

static Timer **place_of(const rcl_timer_t *timer) {
  Timer **place = &timers;
  while (*place && (*place)->state != timer->impl)
    place = &(*place)->next;
  return place;
}

static Timer *ranked(const rcl_timer_t *timer) {
  Timer **place = place_of(timer);
  if (!*place) {
    *place = malloc(sizeof **place);
    **place = (Timer){NULL, timer->impl, ++ranks};
  }
  return *place;
}

rcl_ret_t rcl_timer_init2(rcl_timer_t *timer, rcl_clock_t *clock, rcl_context_t *context, int64_t period,
                          const rcl_timer_callback_t callback, rcl_allocator_t allocator, bool starts) {
  rcl_ret_t result = ROS(rcl_timer_init2)(timer, clock, context, period, callback, allocator, starts);
  if (result == RCL_RET_OK)
    ranked(timer);
  return result;
}

rcl_ret_t rcl_timer_fini(rcl_timer_t *timer) {
  Timer **place = timer ? place_of(timer) : NULL, *known = place ? *place : NULL;
  if (known)
    *place = known->next;
  free(known);
  return ROS(rcl_timer_fini)(timer);
}

static void show_one_timer(rcl_wait_set_t *set) {
  const rcl_timer_t *first = NULL;
  for (size_t index = 0; index < set->size_of_timers; index++)
    if (set->timers[index] && (!first || ranked(set->timers[index])->rank < ranked(first)->rank))
      first = set->timers[index];
  for (size_t index = 0; index < set->size_of_timers; index++)
    if (set->timers[index] != first)
      set->timers[index] = NULL;
  if (first)
    ranked(first)->rank = ++ranks;
}

// rclcpp orders the callbacks that are ready at once by a hash of their addresses. So it is shown
// one of each kind at a time, the longest waiting first. With no timeout that cannot be done, since
// `spin_some` looks only once. rclpy keeps them in order itself.
rcl_ret_t rcl_wait(rcl_wait_set_t *set, int64_t timeout) {
  finish_computing();
  charge(COST_OF_CALL);
  shows_one = timeout && !is_python();
  rcl_ret_t result = ROS(rcl_wait)(set, timeout);
  if (result == RCL_RET_OK && shows_one)
    show_one_timer(set);
  if (!timeout)
    charge(result == RCL_RET_TIMEOUT ? COST_OF_EMPTY_POLL : COST_OF_CALL);
  shows_one = false;
  return result;
}

// `rcl_timer_call` comes through here too.
rcl_ret_t rcl_timer_call_with_info(rcl_timer_t *timer, rcl_timer_call_info_t *details) {
  int64_t before = me->computing;
  me->computing += timer_cost; // first, since a timer in C runs its callback inside this call
  rcl_ret_t result = ROS(rcl_timer_call_with_info)(timer, details);
  if (result != RCL_RET_OK)
    me->computing = before;
  return result;
}

// For `while (rclcpp::ok())` around nothing that waits.
bool rcl_context_is_valid(const rcl_context_t *context) {
  if (me)
    charge(COST_OF_LOOK);
  return ROS(rcl_context_is_valid)(context);
}

// ROS time stays the system clock, which is simulated. So `use_sim_time` needs no /clock.
rcl_ret_t rcl_enable_ros_time_override(rcl_clock_t *clock) { return RCL_RET_OK; }

// A log file for each process of each test would fill ~/.ros/log. The console's log is kept.

int rcl_logging_external_initialize(const char *prefix, const char *settings, rcutils_allocator_t allocator) { return 0; }

int rcl_logging_external_shutdown(void) { return 0; }

int rcl_logging_external_set_logger_level(const char *name, int level) { return 0; }

void rcl_logging_external_log(int severity, const char *name, const char *text) {}
