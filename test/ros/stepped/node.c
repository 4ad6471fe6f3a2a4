// A controller in C. Its first argument says what it does.
#include "talk.h"
#include <rcl/graph.h>
#include <sensor_msgs/msg/image.h>
#include <rosidl_runtime_c/primitives_sequence_functions.h>
#include <std_srvs/srv/set_bool.h>

#define IMAGE ROSIDL_GET_MSG_TYPE_SUPPORT(sensor_msgs, msg, Image)
#define SET_BOOL ROSIDL_GET_SRV_TYPE_SUPPORT(std_srvs, srv, SetBool)
#define IS(name) !strcmp(role, name)

enum { TIMERS = 3, IMAGE_BYTES = 6 << 20 };
static const char *role;
static rcl_timer_t timers[TIMERS];
static rcl_service_t service;
static rcl_client_t client;
static rcl_publisher_t camera;
static rcl_subscription_t screen;

static void tick(rcl_timer_t *timer, int64_t since) { say("timer %d", (int)(timer - timers)); }

static void start_timers(void) {
  static rcl_clock_t clocks[TIMERS];
  rcl_clock_type_t kinds[TIMERS] = {RCL_STEADY_TIME, RCL_ROS_TIME, RCL_SYSTEM_TIME};
  rcl_allocator_t allocator = rcl_get_default_allocator();
  for (int index = TIMERS - 1; index >= 0; index--) {
    CHECK(rcl_clock_init(kinds[index], &clocks[index], &allocator));
    CHECK(rcl_timer_init2(&timers[index], &clocks[index], &context, RCL_MS_TO_NS(700), tick, allocator, true));
  }
}

static void send_image(void) {
  sensor_msgs__msg__Image *image = sensor_msgs__msg__Image__create();
  rosidl_runtime_c__uint8__Sequence__init(&image->data, IMAGE_BYTES);
  image->data.data[IMAGE_BYTES - 1] = 42;
  CHECK(rcl_publish(&camera, image, NULL));
}

static void survey(void) {
  rcl_allocator_t allocator = rcl_get_default_allocator();
  rcl_names_and_types_t topics = rcl_get_zero_initialized_names_and_types();
  CHECK(rcl_get_subscriber_names_and_types_by_node(&node, &allocator, false, "survey", "/", &topics));
  rcl_topic_endpoint_info_array_t found = rcl_get_zero_initialized_topic_endpoint_info_array();
  CHECK(rcl_get_publishers_info_by_topic(&node, &allocator, "/in", false, &found));
  say("%s %s from %s", topics.names.data[0], topics.types[0].data[0], found.info_array[0].node_name);
}

static void write_to_nowhere(void) { *(volatile int *)NULL = 1; }

static void hear(const char *text) {
  if (IS("crash"))
    write_to_nowhere();
  else if (IS("exit"))
    exit(7);
  else if (IS("camera"))
    send_image();
  else if (IS("survey"))
    survey();
  else if (IS("client"))
    CHECK(rcl_send_request(&client, &(std_srvs__srv__SetBool_Request){true}, &(int64_t){0}));
  else
    say("heard %s", text);
}

static void serve(void) {
  rmw_request_id_t header;
  std_srvs__srv__SetBool_Request request;
  CHECK(rcl_take_request(&service, &header, &request));
  std_srvs__srv__SetBool_Response response = {request.data, {"served", 6, 7}};
  CHECK(rcl_send_response(&service, &header, &response));
}

static void spin_once(rcl_wait_set_t *set) {
  CHECK(rcl_wait_set_clear(set));
  CHECK(rcl_wait_set_add_subscription(set, IS("screen") ? &screen : &in, NULL));
  for (int index = 0; index < TIMERS && IS("timers"); index++)
    CHECK(rcl_wait_set_add_timer(set, &timers[index], NULL));
  if (IS("server"))
    CHECK(rcl_wait_set_add_service(set, &service, NULL));
  if (IS("client"))
    CHECK(rcl_wait_set_add_client(set, &client, NULL));
  CHECK(rcl_wait(set, -1));
  for (int index = 0; index < TIMERS; index++)
    if (set->timers[index])
      CHECK(rcl_timer_call(&timers[index]));
  if (set->subscriptions[0] == &in) {
    std_msgs__msg__String *message = std_msgs__msg__String__create();
    CHECK(rcl_take(&in, message, NULL, NULL));
    hear(message->data.data);
  } else if (set->subscriptions[0]) {
    sensor_msgs__msg__Image *image = sensor_msgs__msg__Image__create();
    CHECK(rcl_take(&screen, image, NULL, NULL));
    say("%zu bytes ending in %d", image->data.size, image->data.data[image->data.size - 1]);
  }
  if (set->services[0])
    serve();
  if (set->clients[0]) {
    std_srvs__srv__SetBool_Response *response = std_srvs__srv__SetBool_Response__create();
    CHECK(rcl_take_response(&client, &(rmw_request_id_t){0}, response));
    say("%s %d", response->message.data, response->success);
  }
}

int main(int count, char **words) {
  open_node(role = words[1], count, words);
  rcl_publisher_options_t publishing = rcl_publisher_get_default_options();
  rcl_subscription_options_t subscribing = rcl_subscription_get_default_options();
  rcl_service_options_t serving = rcl_service_get_default_options();
  rcl_client_options_t calling = rcl_client_get_default_options();
  if (IS("timers"))
    start_timers();
  if (IS("camera"))
    CHECK(rcl_publisher_init(&camera, &node, IMAGE, "image", &publishing));
  if (IS("screen"))
    CHECK(rcl_subscription_init(&screen, &node, IMAGE, "image", &subscribing));
  if (IS("server"))
    CHECK(rcl_service_init(&service, &node, SET_BOOL, "arm", &serving));
  if (IS("client"))
    CHECK(rcl_client_init(&client, &node, SET_BOOL, "arm", &calling));
  if (IS("early"))
    say("early");
  rcl_wait_set_t set = rcl_get_zero_initialized_wait_set();
  CHECK(rcl_wait_set_init(&set, 1, 0, TIMERS, 1, 1, 0, &context, rcl_get_default_allocator()));
  for (;;)
    spin_once(&set);
}
