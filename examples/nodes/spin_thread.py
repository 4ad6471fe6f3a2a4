"""A smach machine in the main thread, while another thread spins the node."""

from queue import Queue
from threading import Event, Thread
from time import sleep

import rclpy
import smach
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import Float64, String

commands = Queue()
too_close = Event()


def on_distance(message):
    if message.data < 0.3:
        too_close.set()
    else:
        too_close.clear()


@smach.cb_interface(outcomes=["start", "quit"])
def idle(userdata):
    return commands.get()


@smach.cb_interface(outcomes=["over"])
def work(userdata, status):
    status.publish(String(data="working"))
    status.publish(String(data="stopped" if too_close.wait(0.5) else "done"))
    return "over"


def main():
    rclpy.init()
    node = rclpy.create_node("press")
    status = node.create_publisher(String, "status", 10)
    node.create_subscription(String, "operator", lambda message: commands.put(message.data), 10)
    node.create_subscription(Float64, "hand_distance", on_distance, 1)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    spinner = Thread(target=executor.spin, daemon=True)
    spinner.start()

    machine = smach.StateMachine(outcomes=["ended"])
    with machine:
        machine.add("IDLE", smach.CBState(idle), {"start": "WORK", "quit": "ended"})
        machine.add("WORK", smach.CBState(work, cb_args=[status]), {"over": "IDLE"})
    machine.execute()

    status.publish(String(data="bye"))
    sleep(0.2)
    executor.shutdown()
    spinner.join()
    rclpy.shutdown()
