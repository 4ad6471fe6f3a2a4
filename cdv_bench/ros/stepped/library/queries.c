// Questions about the graph. The bench answers each with rows of words, and this unpacks them.
#include "middleware.h"
#include <rcutils/strdup.h>
#include <rmw/get_node_info_and_types.h>
#include <rmw/get_service_names_and_types.h>
#include <rmw/get_topic_endpoint_info.h>
#include <rmw/get_topic_names_and_types.h>

static char *unparsed;

// The number of rows, or -1 if there is no such node. An empty name stands for any.
static int64_t query(int op, int roles, const char *name, const char *node, const char *space) {
  charge(COST_OF_EMPTY_POLL);
  char text[strlen(name) + strlen(node) + strlen(space) + 3];
  int64_t rows = ask(op, 0, roles, 0, text, sprintf(text, "%s\n%s\n%s", name, node, space)).a;
  unparsed = answer;
  return rows;
}

static char *next_word(void) { return strsep(&unparsed, "\n"); }

static int64_t next_number(void) { return atoll(next_word()); }

static char *copy_word(const rcutils_allocator_t *allocator) { return ROS(rcutils_strdup)(next_word(), *allocator); }

rmw_ret_t rmw_get_node_names_with_enclaves(const rmw_node_t *node, rcutils_string_array_t *names,
                                           rcutils_string_array_t *spaces, rcutils_string_array_t *enclaves) {
  rcutils_allocator_t allocator = ROS(rcutils_get_default_allocator)();
  rcutils_string_array_t *columns[] = {names, spaces, enclaves};
  int64_t rows = query(OP_LIST_NODES, 0, "", "", "");
  for (int column = 0; column < 3; column++)
    if (columns[column] && ROS(rcutils_string_array_init)(columns[column], rows, &allocator))
      return RMW_RET_BAD_ALLOC;
  for (int64_t row = 0; row < rows; row++)
    for (int column = 0; column < 3; column++)
      if (columns[column])
        columns[column]->data[row] = copy_word(&allocator);
      else
        next_word();
  return RMW_RET_OK;
}

rmw_ret_t rmw_get_node_names(const rmw_node_t *node, rcutils_string_array_t *names, rcutils_string_array_t *spaces) {
  return rmw_get_node_names_with_enclaves(node, names, spaces, NULL);
}

static rmw_ret_t list_names(int roles, const char *node, const char *space, rcutils_allocator_t *allocator,
                            rmw_names_and_types_t *found) {
  int64_t rows = query(OP_LIST_NAMES, roles, "", node, space);
  if (rows <= 0)
    return rows ? RMW_RET_NODE_NAME_NON_EXISTENT : RMW_RET_OK;
  if (ROS(rmw_names_and_types_init)(found, rows, allocator))
    return RMW_RET_BAD_ALLOC;
  for (int64_t row = 0; row < rows; row++) {
    found->names.data[row] = copy_word(allocator);
    if (ROS(rcutils_string_array_init)(&found->types[row], next_number(), allocator))
      return RMW_RET_BAD_ALLOC;
    for (size_t index = 0; index < found->types[row].size; index++)
      found->types[row].data[index] = copy_word(allocator);
  }
  return RMW_RET_OK;
}

rmw_ret_t rmw_get_topic_names_and_types(const rmw_node_t *asker, rcutils_allocator_t *allocator, bool is_raw,
                                        rmw_names_and_types_t *found) {
  return list_names(ROLE_PUBLISHER | ROLE_SUBSCRIPTION, "", "", allocator, found);
}

rmw_ret_t rmw_get_service_names_and_types(const rmw_node_t *asker, rcutils_allocator_t *allocator,
                                          rmw_names_and_types_t *found) {
  return list_names(ROLE_SERVICE | ROLE_CLIENT, "", "", allocator, found);
}

#define NODE_LISTER(kind, role, ...)                                                               \
  rmw_ret_t rmw_get_##kind##_names_and_types_by_node(const rmw_node_t *asker, rcutils_allocator_t *allocator, \
                                                     const char *node, const char *space, ##__VA_ARGS__, \
                                                     rmw_names_and_types_t *found) {               \
    return list_names(role, node, space, allocator, found);                                        \
  }

NODE_LISTER(publisher, ROLE_PUBLISHER, bool is_raw)
NODE_LISTER(subscriber, ROLE_SUBSCRIPTION, bool is_raw)
NODE_LISTER(service, ROLE_SERVICE)
NODE_LISTER(client, ROLE_CLIENT)

#define COUNTER(kind, role)                                                                        \
  rmw_ret_t rmw_count_##kind(const rmw_node_t *asker, const char *name, size_t *count) {           \
    *count = query(OP_LIST_ENDPOINTS, role, name, "", "");                                         \
    return RMW_RET_OK;                                                                             \
  }

COUNTER(publishers, ROLE_PUBLISHER)
COUNTER(subscribers, ROLE_SUBSCRIPTION)
COUNTER(services, ROLE_SERVICE)
COUNTER(clients, ROLE_CLIENT)

static rmw_ret_t describe(int role, const char *topic, rcutils_allocator_t *allocator,
                          rmw_topic_endpoint_info_array_t *found) {
  int64_t rows = query(OP_LIST_ENDPOINTS, role, topic, "", "");
  if (rows && ROS(rmw_topic_endpoint_info_array_init_with_size)(found, rows, allocator))
    return RMW_RET_BAD_ALLOC;
  for (int64_t row = 0; row < rows; row++) {
    rmw_topic_endpoint_info_t *endpoint = &found->info_array[row];
    *endpoint = (rmw_topic_endpoint_info_t){0};
    endpoint->endpoint_type = role == ROLE_PUBLISHER ? RMW_ENDPOINT_PUBLISHER : RMW_ENDPOINT_SUBSCRIPTION;
    endpoint->node_name = copy_word(allocator);
    endpoint->node_namespace = copy_word(allocator);
    endpoint->topic_type = copy_word(allocator);
    int64_t serial = next_number(), numbers[QOS_NUMBERS];
    memcpy(endpoint->endpoint_gid, &serial, sizeof serial);
    for (int index = 0; index < QOS_NUMBERS; index++)
      numbers[index] = next_number();
    endpoint->qos_profile = unpack_qos(numbers);
  }
  return RMW_RET_OK;
}

rmw_ret_t rmw_get_publishers_info_by_topic(const rmw_node_t *asker, rcutils_allocator_t *allocator, const char *topic,
                                           bool is_raw, rmw_topic_endpoint_info_array_t *found) {
  return describe(ROLE_PUBLISHER, topic, allocator, found);
}

rmw_ret_t rmw_get_subscriptions_info_by_topic(const rmw_node_t *asker, rcutils_allocator_t *allocator,
                                              const char *topic, bool is_raw, rmw_topic_endpoint_info_array_t *found) {
  return describe(ROLE_SUBSCRIPTION, topic, allocator, found);
}
