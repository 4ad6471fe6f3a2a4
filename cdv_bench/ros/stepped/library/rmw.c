// Nodes, endpoints and messages, as frames to the bench. CDR stays with the installed middleware.
#include "middleware.h"
#include <rmw/events_statuses/events_statuses.h>

#define ENDPOINT(handle) ((Endpoint *)(handle)->data)

static Endpoint **endpoints; // by id, and null once destroyed
static int64_t endpoint_count, node_count;
static Node *nodes;

rmw_ret_t rmw_init(const rmw_init_options_t *options, rmw_context_t *context) {
  if (!is_stepped())
    return RMW_RET_ERROR;
  put(OP_CONTEXT, 0, 0, 0, NULL, 0);
  context->instance_id = options->instance_id;
  context->implementation_identifier = IDENTIFIER;
  context->actual_domain_id = options->domain_id == RMW_DEFAULT_DOMAIN_ID ? 0 : options->domain_id;
  context->impl = (void *)&nodes; // rcl only asks that there is one
  return ROS(rmw_init_options_copy)(options, &context->options);
}

rmw_ret_t rmw_shutdown(rmw_context_t *context) { return RMW_RET_OK; }

rmw_ret_t rmw_context_fini(rmw_context_t *context) {
  rmw_ret_t result = ROS(rmw_init_options_fini)(&context->options);
  *context = (rmw_context_t){0};
  return result;
}

rmw_node_t *rmw_create_node(rmw_context_t *context, const char *name, const char *space) {
  Node *node = malloc(sizeof *node);
  *node = (Node){nodes, ++node_count, rmw_create_guard_condition(context)};
  nodes = node;
  char names[strlen(name) + strlen(space) + 2];
  put(OP_NODE, node->id, 0, 0, names, sprintf(names, "%s\n%s", name, space));
  rmw_node_t *handle = malloc(sizeof *handle);
  *handle = (rmw_node_t){IDENTIFIER, node, strdup(name), strdup(space), context};
  return handle;
}

rmw_ret_t rmw_destroy_node(rmw_node_t *handle) {
  Node *node = handle->data, **place = &nodes;
  while (*place != node)
    place = &(*place)->next;
  *place = node->next;
  put(OP_NODE_GONE, node->id, 0, 0, NULL, 0);
  free((char *)handle->name);
  free((char *)handle->namespace_);
  free(handle);
  free(node); // but not its guard condition, which a wait set may still hold
  return RMW_RET_OK;
}

const rmw_guard_condition_t *rmw_node_get_graph_guard_condition(const rmw_node_t *node) {
  return ((Node *)node->data)->graph_changed;
}

void pack_qos(const rmw_qos_profile_t *qos, int64_t *numbers) {
  __typeof__(&rmw_time_total_nsec) total = ROS(rmw_time_total_nsec);
  int64_t packed[QOS_NUMBERS] = {qos->history,         qos->depth,           qos->reliability, qos->durability,
                                 total(qos->deadline), total(qos->lifespan), qos->liveliness,
                                 total(qos->liveliness_lease_duration)};
  memcpy(numbers, packed, sizeof packed);
}

rmw_qos_profile_t unpack_qos(const int64_t *numbers) {
  __typeof__(&rmw_time_from_nsec) duration = ROS(rmw_time_from_nsec);
  return (rmw_qos_profile_t){numbers[0],           numbers[1],           numbers[2], numbers[3],
                             duration(numbers[4]), duration(numbers[5]), numbers[6], duration(numbers[7])};
}

#define TYPE_NAME(support) (support)->get_type_description_func(support)->type_description.type_name.data

static Endpoint *open_endpoint(const rmw_node_t *node, int role, const char *name, const char *type,
                               const rmw_qos_profile_t *qos, bool ignores_own) {
  Endpoint *endpoint = calloc(1, sizeof *endpoint);
  endpoint->id = endpoint_count++;
  endpoints = realloc(endpoints, endpoint_count * sizeof *endpoints);
  endpoints[endpoint->id] = endpoint;
  int64_t numbers[QOS_NUMBERS + 1] = {[QOS_NUMBERS] = ignores_own};
  pack_qos(qos, numbers);
  char body[sizeof numbers + strlen(name) + strlen(type) + 2];
  size_t size = sizeof numbers + sprintf(mempcpy(body, numbers, sizeof numbers), "%s\n%s", name, type);
  Frame reply = ask(OP_OPEN, endpoint->id, role, ((Node *)node->data)->id, body, size);
  endpoint->serial = reply.id;
  endpoint->depth = reply.a;
  endpoint->cost = reply.b;
  endpoint->qos = unpack_qos((int64_t *)answer);
  return endpoint;
}

static void drop(Endpoint *endpoint, Message *before) {
  Message **place = before ? &before->next : &endpoint->first, *message = *place;
  *place = message->next;
  if (endpoint->last == message)
    endpoint->last = before;
  endpoint->source.unread--;
  endpoint->source.rank = endpoint->first ? endpoint->first->rank : 0;
  free(message);
}

static rmw_ret_t close_endpoint(void *handle, Endpoint *endpoint, const char *name) {
  put(OP_CLOSE, endpoint->id, 0, 0, NULL, 0);
  endpoints[endpoint->id] = NULL;
  while (endpoint->first)
    drop(endpoint, NULL);
  set_listener(&endpoint->source, NULL, NULL);
  free((char *)name);
  free(handle);
  return RMW_RET_OK; // the endpoint stays, as its events may outlive it
}

rmw_publisher_t *rmw_create_publisher(const rmw_node_t *node, const rosidl_message_type_support_t *type,
                                      const char *name, const rmw_qos_profile_t *qos,
                                      const rmw_publisher_options_t *options) {
  Endpoint *endpoint = open_endpoint(node, ROLE_PUBLISHER, name, TYPE_NAME(type), qos, false);
  endpoint->outgoing = type;
  rmw_publisher_t *handle = malloc(sizeof *handle);
  *handle = (rmw_publisher_t){IDENTIFIER, endpoint, strdup(name), *options};
  return handle;
}

rmw_subscription_t *rmw_create_subscription(const rmw_node_t *node, const rosidl_message_type_support_t *type,
                                            const char *name, const rmw_qos_profile_t *qos,
                                            const rmw_subscription_options_t *options) {
  if (options->content_filter_options)
    ask_leave("rmw_create_subscription", "a content filter");
  bool ignores_own = options->ignore_local_publications;
  Endpoint *endpoint = open_endpoint(node, ROLE_SUBSCRIPTION, name, TYPE_NAME(type), qos, ignores_own);
  endpoint->incoming = type;
  rmw_subscription_t *handle = malloc(sizeof *handle);
  *handle = (rmw_subscription_t){IDENTIFIER, endpoint, strdup(name), *options};
  return handle;
}

rmw_ret_t rmw_subscription_set_content_filter(rmw_subscription_t *subscription,
                                              const rmw_subscription_content_filter_options_t *options) {
  ask_leave("rmw_subscription_set_content_filter", "a content filter");
  return RMW_RET_UNSUPPORTED;
}

#define SERVICE_CREATOR(kind, role, takes, sends)                                                  \
  rmw_##kind##_t *rmw_create_##kind(const rmw_node_t *node, const rosidl_service_type_support_t *type, \
                                    const char *name, const rmw_qos_profile_t *qos) {              \
    Endpoint *endpoint = open_endpoint(node, role, name, TYPE_NAME(type), qos, false);             \
    endpoint->incoming = type->takes##_typesupport;                                                \
    endpoint->outgoing = type->sends##_typesupport;                                                \
    rmw_##kind##_t *handle = malloc(sizeof *handle);                                               \
    *handle = (rmw_##kind##_t){IDENTIFIER, endpoint, strdup(name)};                                \
    return handle;                                                                                 \
  }

SERVICE_CREATOR(client, ROLE_CLIENT, response, request)
SERVICE_CREATOR(service, ROLE_SERVICE, request, response)

#define DESTROYER(kind, name)                                                                      \
  rmw_ret_t rmw_destroy_##kind(rmw_node_t *node, rmw_##kind##_t *handle) {                         \
    return close_endpoint(handle, ENDPOINT(handle), handle->name);                                 \
  }

DESTROYER(publisher, topic_name)
DESTROYER(subscription, topic_name)
DESTROYER(client, service_name)
DESTROYER(service, service_name)

#define QOS_GETTER(kind, part)                                                                     \
  rmw_ret_t rmw_##kind##part##_get_actual_qos(const rmw_##kind##_t *handle, rmw_qos_profile_t *qos) { \
    *qos = ENDPOINT(handle)->qos;                                                                  \
    return RMW_RET_OK;                                                                             \
  }

QOS_GETTER(publisher, )
QOS_GETTER(subscription, )
QOS_GETTER(client, _request_publisher)
QOS_GETTER(client, _response_subscription)
QOS_GETTER(service, _request_subscription)
QOS_GETTER(service, _response_publisher)

#define LISTENER_SETTER(kind, what)                                                                \
  rmw_ret_t rmw_##kind##_set_on_new_##what##_callback(rmw_##kind##_t *handle, rmw_event_callback_t listener, \
                                                      const void *data) {                          \
    return set_listener(&ENDPOINT(handle)->source, listener, data);                                \
  }

LISTENER_SETTER(subscription, message)
LISTENER_SETTER(service, request)
LISTENER_SETTER(client, response)

static rmw_gid_t gid_of(int64_t serial) {
  rmw_gid_t gid = {IDENTIFIER};
  memcpy(gid.data, &serial, sizeof serial);
  return gid;
}

rmw_ret_t rmw_get_gid_for_publisher(const rmw_publisher_t *publisher, rmw_gid_t *gid) {
  *gid = gid_of(ENDPOINT(publisher)->serial);
  return RMW_RET_OK;
}

rmw_ret_t rmw_get_gid_for_client(const rmw_client_t *client, rmw_gid_t *gid) {
  *gid = gid_of(ENDPOINT(client)->serial);
  return RMW_RET_OK;
}

rmw_ret_t rmw_compare_gids_equal(const rmw_gid_t *one, const rmw_gid_t *other, bool *is_equal) {
  *is_equal = !memcmp(one->data, other->data, sizeof one->data);
  return RMW_RET_OK;
}

static size_t count_peers(Endpoint *endpoint) {
  charge(COST_OF_CALL);
  return endpoint->events[EVENT_MATCHED].current;
}

rmw_ret_t rmw_publisher_count_matched_subscriptions(const rmw_publisher_t *publisher, size_t *count) {
  *count = count_peers(ENDPOINT(publisher));
  return RMW_RET_OK;
}

rmw_ret_t rmw_subscription_count_matched_publishers(const rmw_subscription_t *subscription, size_t *count) {
  *count = count_peers(ENDPOINT(subscription));
  return RMW_RET_OK;
}

rmw_ret_t rmw_service_server_is_available(const rmw_node_t *node, const rmw_client_t *client, bool *is_available) {
  *is_available = count_peers(ENDPOINT(client));
  return RMW_RET_OK;
}

rmw_ret_t rmw_publisher_assert_liveliness(const rmw_publisher_t *publisher) { return RMW_RET_OK; }

rmw_ret_t rmw_publisher_wait_for_all_acked(const rmw_publisher_t *publisher, rmw_time_t timeout) { return RMW_RET_OK; }

static void before_sending(void) {
  finish_computing();
  charge(COST_OF_CALL);
}

static rmw_ret_t send_message(Endpoint *endpoint, const void *message, int64_t sequence, int64_t client) {
  static rmw_serialized_message_t wire;
  before_sending();
  if (!wire.buffer) {
    rcutils_allocator_t allocator = ROS(rcutils_get_default_allocator)();
    if (ROS(rcutils_uint8_array_init)(&wire, 256, &allocator))
      return RMW_RET_BAD_ALLOC;
  }
  memset(wire.buffer, 0, wire.buffer_length); // CDR leaves its padding as it finds it
  rmw_ret_t result = ROS(rmw_serialize)(message, endpoint->outgoing, &wire);
  if (result == RMW_RET_OK) {
    ROS(rcutils_reset_error)(); // Fast DDS leaves one from trying the other language's types first
    put(OP_SEND, endpoint->id, sequence, client, wire.buffer, wire.buffer_length);
  }
  return result;
}

rmw_ret_t rmw_publish(const rmw_publisher_t *publisher, const void *message, rmw_publisher_allocation_t *unused) {
  return send_message(ENDPOINT(publisher), message, 0, 0);
}

rmw_ret_t rmw_publish_serialized_message(const rmw_publisher_t *publisher, const rmw_serialized_message_t *wire,
                                         rmw_publisher_allocation_t *unused) {
  before_sending();
  put(OP_SEND, ENDPOINT(publisher)->id, 0, 0, wire->buffer, wire->buffer_length);
  return RMW_RET_OK;
}

rmw_ret_t rmw_send_request(const rmw_client_t *client, const void *request, int64_t *sequence) {
  return send_message(ENDPOINT(client), request, *sequence = ++ENDPOINT(client)->sequence, 0);
}

rmw_ret_t rmw_send_response(const rmw_service_t *service, rmw_request_id_t *request, void *response) {
  int64_t client;
  memcpy(&client, request->writer_guid, sizeof client);
  return send_message(ENDPOINT(service), response, request->sequence_number, client);
}

// Into a message of the endpoint's type, or else into `raw`.
static rmw_ret_t take(Endpoint *endpoint, void *into, rmw_serialized_message_t *raw, bool *is_taken,
                      rmw_message_info_t *details) {
  Message *message = endpoint->first;
  if (!(*is_taken = message)) {
    charge(COST_OF_CALL);
    return RMW_RET_OK;
  }
  size_t size = message->frame.size;
  rmw_ret_t result = RMW_RET_OK;
  if (into)
    result = ROS(rmw_deserialize)(&(rmw_serialized_message_t){message->body, size, size}, endpoint->incoming, into);
  else if (raw->buffer_capacity >= size || !(result = ROS(rcutils_uint8_array_resize)(raw, size)))
    memcpy(raw->buffer, message->body, raw->buffer_length = size);
  if (result == RMW_RET_OK)
    ROS(rcutils_reset_error)();
  *details = (rmw_message_info_t){message->arrived, message->arrived, message->frame.a, message->frame.a,
                                  gid_of(message->frame.b)};
  drop(endpoint, NULL);
  me->computing += endpoint->cost;
  return result;
}

rmw_ret_t rmw_take_with_info(const rmw_subscription_t *subscription, void *message, bool *is_taken,
                             rmw_message_info_t *details, rmw_subscription_allocation_t *unused) {
  return take(ENDPOINT(subscription), message, NULL, is_taken, details);
}

rmw_ret_t rmw_take(const rmw_subscription_t *subscription, void *message, bool *is_taken,
                   rmw_subscription_allocation_t *unused) {
  return take(ENDPOINT(subscription), message, NULL, is_taken, &(rmw_message_info_t){0});
}

rmw_ret_t rmw_take_serialized_message_with_info(const rmw_subscription_t *subscription, rmw_serialized_message_t *raw,
                                                bool *is_taken, rmw_message_info_t *details,
                                                rmw_subscription_allocation_t *unused) {
  return take(ENDPOINT(subscription), NULL, raw, is_taken, details);
}

rmw_ret_t rmw_take_sequence(const rmw_subscription_t *subscription, size_t most, rmw_message_sequence_t *messages,
                            rmw_message_info_sequence_t *details, size_t *count, rmw_subscription_allocation_t *unused) {
  rmw_ret_t result = RMW_RET_OK;
  bool is_taken;
  for (*count = 0; *count < most && ENDPOINT(subscription)->first && !result; ++*count)
    result = take(ENDPOINT(subscription), messages->data[*count], NULL, &is_taken, &details->data[*count]);
  messages->size = details->size = *count;
  return result;
}

static rmw_ret_t take_call(Endpoint *endpoint, rmw_service_info_t *header, void *message, bool *is_taken) {
  rmw_message_info_t details = {0};
  rmw_ret_t result = take(endpoint, message, NULL, is_taken, &details);
  *header = (rmw_service_info_t){details.source_timestamp, details.received_timestamp,
                                 {.sequence_number = details.publication_sequence_number}};
  memcpy(header->request_id.writer_guid, details.publisher_gid.data, sizeof(int64_t));
  return result;
}

rmw_ret_t rmw_take_request(const rmw_service_t *service, rmw_service_info_t *header, void *request, bool *is_taken) {
  return take_call(ENDPOINT(service), header, request, is_taken);
}

rmw_ret_t rmw_take_response(const rmw_client_t *client, rmw_service_info_t *header, void *response, bool *is_taken) {
  return take_call(ENDPOINT(client), header, response, is_taken);
}

static int kind_of(rmw_event_type_t type) {
  switch (type) {
  case RMW_EVENT_SUBSCRIPTION_MATCHED:
  case RMW_EVENT_PUBLICATION_MATCHED:
    return EVENT_MATCHED;
  case RMW_EVENT_REQUESTED_QOS_INCOMPATIBLE:
  case RMW_EVENT_OFFERED_QOS_INCOMPATIBLE:
    return EVENT_INCOMPATIBLE_QOS;
  case RMW_EVENT_SUBSCRIPTION_INCOMPATIBLE_TYPE:
  case RMW_EVENT_PUBLISHER_INCOMPATIBLE_TYPE:
    return EVENT_INCOMPATIBLE_TYPE;
  default:
    if (type != RMW_EVENT_MESSAGE_LOST)
      ask_leave("rmw_event_init", "a callback for a QoS deadline or for liveliness");
    return EVENT_LOST;
  }
}

#define EVENT_MAKER(kind)                                                                          \
  rmw_ret_t rmw_##kind##_event_init(rmw_event_t *event, const rmw_##kind##_t *handle, rmw_event_type_t type) { \
    *event = (rmw_event_t){IDENTIFIER, &ENDPOINT(handle)->events[kind_of(type)], type};            \
    return RMW_RET_OK;                                                                             \
  }

EVENT_MAKER(publisher)
EVENT_MAKER(subscription)

rmw_ret_t rmw_event_set_callback(rmw_event_t *event, rmw_event_callback_t listener, const void *data) {
  return set_listener(event->data, listener, data);
}

rmw_ret_t rmw_take_event(const rmw_event_t *handle, void *status, bool *is_taken) {
  Event *event = handle->data;
  switch (kind_of(handle->event_type)) {
  case EVENT_MATCHED:
    *(rmw_matched_status_t *)status =
        (rmw_matched_status_t){event->total, event->total_change, event->current, event->current_change};
    break;
  case EVENT_INCOMPATIBLE_QOS:
    *(rmw_qos_incompatible_event_status_t *)status =
        (rmw_qos_incompatible_event_status_t){event->total, event->total_change, event->last_policy};
    break;
  case EVENT_INCOMPATIBLE_TYPE:
    *(rmw_incompatible_type_status_t *)status = (rmw_incompatible_type_status_t){event->total, event->total_change};
    break;
  default:
    *(rmw_message_lost_status_t *)status = (rmw_message_lost_status_t){0};
  }
  event->source.unread = event->total_change = event->current_change = 0;
  *is_taken = true;
  return RMW_RET_OK;
}

static void note_event(Endpoint *endpoint, int kind, int value) {
  Event *event = &endpoint->events[kind];
  event->total += value > 0;
  event->total_change += value > 0;
  event->last_policy = value;
  if (kind == EVENT_MATCHED) {
    event->current += value;
    event->current_change += value;
  }
  stir(&event->source);
}

static void enqueue(Endpoint *endpoint, Message *message) {
  *(endpoint->last ? &endpoint->last->next : &endpoint->first) = message;
  endpoint->last = message;
  endpoint->source.rank = endpoint->first->rank;
  stir(&endpoint->source);
  if (endpoint->depth && endpoint->source.unread > (size_t)endpoint->depth)
    drop(endpoint, NULL);
}

static void withdraw(Endpoint *endpoint, int64_t sequence) {
  Message *before = NULL, *message = endpoint->first;
  for (; message && message->frame.a != sequence; message = message->next)
    before = message;
  if (message)
    drop(endpoint, before);
}

void receive(Frame frame) {
  if (frame.op == OP_GRAPH) {
    for (Node *node = nodes; node; node = node->next)
      trigger(node->graph_changed);
    return;
  }
  Endpoint *endpoint = endpoints[frame.id];
  if (frame.op == OP_DATA) {
    Message *message = malloc(sizeof *message + frame.size);
    *message = (Message){NULL, frame, now, ++ranks};
    read_body(message->body, frame.size);
    if (endpoint)
      enqueue(endpoint, message);
    else
      free(message);
  } else if (endpoint && frame.op == OP_EVENT) {
    note_event(endpoint, frame.a, frame.b);
  } else if (endpoint) {
    withdraw(endpoint, frame.a);
  }
}
