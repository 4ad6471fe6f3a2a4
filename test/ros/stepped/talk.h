// A node on rcl that hears text on /in and says text on /out, for the C and C++ programs here.
#include <rcl/error_handling.h>
#include <rcl/rcl.h>
#include <rosidl_runtime_c/string_functions.h>
#include <std_msgs/msg/string.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(call, #call)
#define TEXT ROSIDL_GET_MSG_TYPE_SUPPORT(std_msgs, msg, String)

static rcl_context_t context;
static rcl_node_t node;
static rcl_publisher_t out;
static rcl_subscription_t in;

static void check(rcl_ret_t result, const char *call) {
  if (result != RCL_RET_OK) {
    fprintf(stderr, "%s: %s\n", call, rcl_get_error_string().str);
    exit(90);
  }
}

static void open_node(const char *name, int count, char **words) {
  rcl_init_options_t options = rcl_get_zero_initialized_init_options();
  CHECK(rcl_init_options_init(&options, rcl_get_default_allocator()));
  CHECK(rcl_init(count, (const char *const *)words, &options, &context));
  rcl_node_options_t node_options = rcl_node_get_default_options();
  CHECK(rcl_node_init(&node, name, "", &context, &node_options));
  rcl_publisher_options_t publishing = rcl_publisher_get_default_options();
  CHECK(rcl_publisher_init(&out, &node, TEXT, "out", &publishing));
  rcl_subscription_options_t subscribing = rcl_subscription_get_default_options();
  CHECK(rcl_subscription_init(&in, &node, TEXT, "in", &subscribing));
}

static void say(const char *format, ...) {
  char text[256];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  std_msgs__msg__String message = {{text, strlen(text), sizeof text}};
  CHECK(rcl_publish(&out, &message, NULL));
}
