"""Sells the books in its catalogue, one copy of each.

Every message is a KeyValue whose key names the conversation.
"""

import rclpy
from diagnostic_msgs.msg import KeyValue
from rclpy.node import Node

DEPTH = 10
REPLIES = ("propose", "refuse", "inform", "failure")


class Seller(Node):
    def __init__(self):
        super().__init__("seller")
        self.catalogue = {}
        for entry in self.declare_parameter("books", "").value.split(";"):
            self.stock(entry)
        self.replies = {
            name: self.create_publisher(KeyValue, f"~/{name}", DEPTH) for name in REPLIES
        }
        self.create_subscription(KeyValue, "~/cfp", self.on_call, DEPTH)
        self.create_subscription(KeyValue, "~/accept", self.on_order, DEPTH)

    def stock(self, entry):
        """Take `title=price` into the catalogue, if the price is a whole number above zero."""
        title, _, price = entry.partition("=")
        if price.isdecimal() and int(price) > 0:
            self.catalogue[title] = int(price)
        elif entry:
            self.get_logger().warning(f"no valid price in {entry}")

    def on_call(self, call):
        price = self.catalogue.get(call.value)
        if price is None:
            self.reply(call, "refuse", "not-available")
        else:
            self.reply(call, "propose", str(price))

    def on_order(self, order):
        if order.value in self.catalogue:
            del self.catalogue[order.value]
            self.reply(order, "inform", order.value)
            self.get_logger().info(f"sold {order.value}")
        else:
            self.reply(order, "failure", "not-available")

    def reply(self, request, performative, content):
        self.replies[performative].publish(KeyValue(key=request.key, value=content))


def main():
    rclpy.init()
    rclpy.spin(Seller())
