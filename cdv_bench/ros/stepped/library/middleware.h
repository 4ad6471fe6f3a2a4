// What the files that stand in for the middleware share.
#pragma once
#include "stepped.h"
#include <rmw/event.h>
#include <rmw/rmw.h>

#define IDENTIFIER "rmw_cdv_bench"

// Something that a wait set can wait on, or that an events executor listens to.
typedef struct Source {
  size_t unread, unannounced, waiters;
  int64_t rank; // of those that are ready at once, the lowest is shown first
  rmw_event_callback_t listener;
  const void *listener_data;
  struct Source *next_listened;
} Source;

typedef struct Message {
  struct Message *next;
  Frame frame;
  int64_t arrived, rank;
  uint8_t body[];
} Message;

typedef struct {
  Source source;
  int32_t total, total_change, current, current_change, last_policy;
} Event;

// A publisher, subscription, client or service.
typedef struct {
  Source source;
  int64_t id, serial, depth, cost, sequence;
  Message *first, *last;
  rmw_qos_profile_t qos;
  const rosidl_message_type_support_t *incoming, *outgoing;
  Event events[EVENT_KINDS];
} Endpoint;

typedef struct Node {
  struct Node *next;
  int64_t id;
  rmw_guard_condition_t *graph_changed;
} Node;

#pragma GCC visibility push(hidden)
extern int64_t ranks;
void stir(Source *source);
void trigger(const rmw_guard_condition_t *guard);
rmw_ret_t set_listener(Source *source, rmw_event_callback_t listener, const void *data);
void pack_qos(const rmw_qos_profile_t *qos, int64_t *numbers);
rmw_qos_profile_t unpack_qos(const int64_t *numbers);
#pragma GCC visibility pop

enum { QOS_NUMBERS = 8 };
