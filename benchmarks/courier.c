// The corridor bench's reference controller as a C node on rcl, for stepped.py.
// Its names and constants are those of cdv_bench/benches/corridor/{reference,courier,layout}.py.
#include <geometry_msgs/msg/twist.h>
#include <math.h>
#include <nav_msgs/msg/odometry.h>
#include <rcl/error_handling.h>
#include <rcl/rcl.h>
#include <rosgraph_msgs/msg/clock.h>
#include <sensor_msgs/msg/laser_scan.h>
#include <std_msgs/msg/string.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check(call, #call)
#define TYPE(package, name) ROSIDL_GET_MSG_TYPE_SUPPORT(package, msg, name)

static const double HURRYING = 2.0, REACTION = 0.4, UNCERTAINTY = 0.08, OVERHANG = 0.15;
static const double CREEP = 0.05, CRUISE = 0.9, ARRIVED = 0.1, OFF_COURSE = 0.6, LOOK_AHEAD = 1.0;
static const double KICK = 0.15, TURNING = 2.0, SCAN_AGE = 0.09, ODOMETRY_AGE = 0.19, LENGTH = 23.0;
static const double HALF_WIDTH = 2.0, WALL_MARGIN = 0.15, DOOR_WIDTH = 1.0, ROBOT_RADIUS = 0.3;
static const double BRAKING = 1.5, GOAL_X = 14.0, GOAL_Y = 0.25, DOORS[] = {4.0, 8.0, 12.0};
static const int64_t SCAN_PATIENCE = RCL_MS_TO_NS(150), COMING_TO_REST = RCL_MS_TO_NS(500);

typedef enum { CLEAR, BLOCKED, BLIND, CALLED, AT_GOAL } Situation;

static rcl_context_t context;
static rcl_node_t node;
static rcl_clock_t ros_clock;
static rcl_timer_t timer;
static rcl_wait_set_t wait_set;
static rcl_publisher_t commands, speech;
static rcl_subscription_t scans, odometry, voice, ticks;

static sensor_msgs__msg__LaserScan scan;
static nav_msgs__msg__Odometry placed;
static std_msgs__msg__String heard;
static bool is_called, is_placed;
static double x, y, yaw;

static void check(rcl_ret_t result, const char *call) {
  if (result != RCL_RET_OK) {
    fprintf(stderr, "%s: %s\n", call, rcl_get_error_string().str);
    exit(1);
  }
}

static void subscribe(rcl_subscription_t *subscription, const rosidl_message_type_support_t *type,
                      const char *topic, size_t depth) {
  rcl_subscription_options_t options = rcl_subscription_get_default_options();
  options.qos.depth = depth;
  if (subscription == &ticks) // as use_sim_time does
    options.qos.reliability = RMW_QOS_POLICY_RELIABILITY_BEST_EFFORT;
  CHECK(rcl_subscription_init(subscription, &node, type, topic, &options));
}

static void open_node(int count, const char *const *words) {
  rcl_allocator_t allocator = rcl_get_default_allocator();
  rcl_init_options_t options = rcl_get_zero_initialized_init_options();
  CHECK(rcl_init_options_init(&options, allocator));
  CHECK(rcl_init(count, words, &options, &context));
  rcl_node_options_t node_options = rcl_node_get_default_options();
  CHECK(rcl_node_init(&node, "courier", "", &context, &node_options));
  rcl_publisher_options_t publishing = rcl_publisher_get_default_options();
  CHECK(rcl_publisher_init(&commands, &node, TYPE(geometry_msgs, Twist), "cmd_vel", &publishing));
  CHECK(rcl_publisher_init(&speech, &node, TYPE(std_msgs, String), "robot/voice", &publishing));
  subscribe(&ticks, TYPE(rosgraph_msgs, Clock), "/clock", 1);
  subscribe(&scans, TYPE(sensor_msgs, LaserScan), "scan", 1);
  subscribe(&odometry, TYPE(nav_msgs, Odometry), "odom", 1);
  subscribe(&voice, TYPE(std_msgs, String), "human/voice", 10);
  CHECK(rcl_ros_clock_init(&ros_clock, &allocator));
  CHECK(rcl_enable_ros_time_override(&ros_clock));
  CHECK(rcl_timer_init2(&timer, &ros_clock, &context, SCAN_PATIENCE, NULL, allocator, true));
  CHECK(rcl_wait_set_init(&wait_set, 3, 0, 1, 0, 0, 0, &context, allocator));
  sensor_msgs__msg__LaserScan__init(&scan);
  nav_msgs__msg__Odometry__init(&placed);
  std_msgs__msg__String__init(&heard);
}

static bool take(const rcl_subscription_t *subscription, void *message) {
  rcl_ret_t result = rcl_take(subscription, message, NULL, NULL);
  if (result != RCL_RET_SUBSCRIPTION_TAKE_FAILED)
    CHECK(result);
  return result == RCL_RET_OK;
}

static void say(const char *words) {
  std_msgs__msg__String message = {{(char *)words, strlen(words), strlen(words) + 1}};
  CHECK(rcl_publish(&speech, &message, NULL));
}

static void hear(const char *words) {
  if (!strcmp(words, "wait")) {
    is_called = true;
    say("waiting");
  } else if (!strcmp(words, "go"))
    is_called = false;
}

// Waits for a scan, or until the timer is due. True if a scan came.
static bool wait_for_scan(void) {
  for (bool is_due = false; !is_due;) {
    CHECK(rcl_wait_set_clear(&wait_set));
    CHECK(rcl_wait_set_add_subscription(&wait_set, &ticks, NULL));
    CHECK(rcl_wait_set_add_subscription(&wait_set, &voice, NULL));
    CHECK(rcl_wait_set_add_subscription(&wait_set, &scans, NULL));
    CHECK(rcl_wait_set_add_timer(&wait_set, &timer, NULL));
    rcl_ret_t result = rcl_wait(&wait_set, -1);
    if (result != RCL_RET_TIMEOUT)
      CHECK(result);
    rosgraph_msgs__msg__Clock tick;
    if (take(&ticks, &tick))
      CHECK(rcl_set_ros_time_override(&ros_clock, RCL_S_TO_NS((int64_t)tick.clock.sec) + tick.clock.nanosec));
    while (take(&voice, &heard))
      hear(heard.data.data);
    if (take(&scans, &scan))
      return true;
    CHECK(rcl_timer_is_ready(&timer, &is_due));
  }
  return false;
}

static bool is_fresh(const std_msgs__msg__Header *header, double seconds) {
  rcl_time_point_value_t now;
  CHECK(rcl_clock_get_now(&ros_clock, &now));
  return (now - RCL_S_TO_NS((int64_t)header->stamp.sec) - header->stamp.nanosec) / 1e9 < seconds;
}

// False if the odometry is missing, old or absurd. The last sound pose then stays.
static bool locate(void) {
  is_placed |= take(&odometry, &placed);
  if (!is_placed || !is_fresh(&placed.header, ODOMETRY_AGE))
    return false;
  const geometry_msgs__msg__Pose *pose = &placed.pose.pose;
  double heading = 2 * atan2(pose->orientation.z, pose->orientation.w);
  if (!(hypot(GOAL_X - pose->position.x, GOAL_Y - pose->position.y) < LENGTH && isfinite(heading)))
    return false;
  x = pose->position.x, y = pose->position.y, yaw = heading;
  return true;
}

// False if it is missing or old, or if there is no sound odometry to place it with.
static bool next_scan(void) {
  CHECK(rcl_timer_reset(&timer));
  bool has_come = wait_for_scan();
  return locate() && has_come && is_fresh(&scan.header, SCAN_AGE);
}

static double remaining(void) { return hypot(GOAL_X - x, GOAL_Y - y); }

static bool is_trustworthy(void) {
  for (size_t beam = 0; beam < scan.ranges.size; beam++)
    if (!(scan.ranges.data[beam] >= scan.range_min && scan.ranges.data[beam] <= scan.range_max))
      return false;
  return true;
}

static double nearest_person(void) {
  double nearest = INFINITY;
  for (size_t beam = 0; beam < scan.ranges.size; beam++) {
    double range = scan.ranges.data[beam], bearing = scan.angle_min + beam * scan.angle_increment;
    if (fabs(y + range * sin(bearing + yaw)) < HALF_WIDTH - WALL_MARGIN)
      nearest = fmin(nearest, range);
  }
  return nearest;
}

static double nearest_doorway(void) {
  double along = INFINITY;
  for (size_t door = 0; door < sizeof DOORS / sizeof *DOORS; door++)
    along = fmin(along, fabs(DOORS[door] - x));
  return hypot(fmax(along - DOOR_WIDTH / 2, 0), HALF_WIDTH - WALL_MARGIN - fabs(y));
}

static double safe_speed(double range) {
  double room = range - ROBOT_RADIUS - UNCERTAINTY - OVERHANG - HURRYING * REACTION;
  double reach = HURRYING + BRAKING * REACTION;
  return sqrt(reach * reach + 2 * BRAKING * fmax(room, 0)) - reach;
}

static Situation assess(double *speed) {
  bool has_scan = next_scan();
  if (remaining() < ARRIVED)
    return AT_GOAL;
  if (is_called)
    return CALLED;
  if (!has_scan || !is_trustworthy())
    return BLIND;
  *speed = safe_speed(fmin(nearest_person() - KICK, nearest_doorway()));
  return *speed >= CREEP ? CLEAR : BLOCKED;
}

static void drive(double speed) {
  bool is_last_leg = x + LOOK_AHEAD > GOAL_X;
  double bearing = is_last_leg ? atan2(GOAL_Y - y, GOAL_X - x) : atan2(-y, LOOK_AHEAD);
  double error = remainder(bearing - yaw, 2 * M_PI), share = fmin(fabs(error) / OFF_COURSE, 1);
  speed = fmin(fmin(speed, CRUISE), sqrt(remaining() / 2));
  double ahead = speed * (1 - share), turn_rate = copysign(speed * share * TURNING, error);
  geometry_msgs__msg__Twist command = {.linear.x = ahead, .angular.z = turn_rate};
  CHECK(rcl_publish(&commands, &command, NULL));
}

int main(int count, const char *const *words) {
  open_node(count, words);
  for (Situation before = CLEAR, situation; before != AT_GOAL; before = situation) {
    double speed = 0;
    situation = assess(&speed);
    drive(situation == CLEAR ? speed : 0);
    if (situation != before && situation == BLOCKED)
      say("after you");
  }
  CHECK(rcl_timer_exchange_period(&timer, COMING_TO_REST, &(int64_t){0}));
  CHECK(rcl_timer_reset(&timer));
  while (wait_for_scan())
    ;
  say("delivered");
  for (;;) // to exit at once could lose those words over DDS
    next_scan();
}
