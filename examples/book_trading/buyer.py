"""Asks every seller for a book once a minute, and orders from the cheapest.

The ROS graph is the directory: a seller is a node that listens on `~/cfp`.
"""

from functools import partial

import rclpy
from diagnostic_msgs.msg import KeyValue
from rclpy.node import Node

DEPTH = 10
PERIOD = 60.0


class Buyer(Node):
    def __init__(self):
        super().__init__("buyer")
        self.title = self.declare_parameter("title", "").value
        self.requests = {}
        self.rounds = 0
        self.awaited = set()
        self.offers = {}
        self.ordered_from = None
        if self.title:
            self.ticker = self.create_timer(PERIOD, self.on_tick)
        else:
            self.get_logger().error("no title to buy")

    @property
    def conversation(self):
        return f"{self.get_name()}-{self.rounds}"

    def find_sellers(self):
        topics = [name for name, _ in self.get_topic_names_and_types()]
        calls = [name for name in topics if name.endswith("/cfp")]
        return [name.removesuffix("/cfp") for name in calls if self.count_subscribers(name) > 0]

    def connect(self, seller):
        for name in ("cfp", "accept"):
            self.requests[seller, name] = self.create_publisher(KeyValue, f"{seller}/{name}", DEPTH)
        handlers = {
            "propose": self.on_proposal,
            "refuse": self.on_refusal,
            "inform": self.on_sale,
            "failure": self.on_failure,
        }
        for name, handler in handlers.items():
            self.create_subscription(KeyValue, f"{seller}/{name}", partial(handler, seller), DEPTH)

    def on_tick(self):
        """Settle for the offers in hand if some seller has stayed silent, or else call again."""
        if self.offers:
            self.order()
            return
        self.rounds += 1
        self.ordered_from = None
        self.awaited = set(self.find_sellers())
        for seller in sorted(self.awaited):
            if (seller, "cfp") not in self.requests:
                self.connect(seller)
            self.ask(seller, "cfp")

    def on_proposal(self, seller, proposal):
        if self.is_awaited(seller, proposal):
            if proposal.value.isdecimal():
                self.offers[seller] = int(proposal.value)
            self.answered(seller)

    def on_refusal(self, seller, refusal):
        if self.is_awaited(seller, refusal):
            self.answered(seller)

    def is_awaited(self, seller, reply):
        return reply.key == self.conversation and seller in self.awaited

    def answered(self, seller):
        self.awaited.remove(seller)
        if self.offers and not self.awaited:
            self.order()

    def order(self):
        self.ordered_from = min(self.offers, key=self.offers.get)
        self.offers.clear()
        self.awaited.clear()
        self.ask(self.ordered_from, "accept")

    def on_sale(self, seller, receipt):
        if self.is_about_the_order(seller, receipt):
            self.get_logger().info(f"bought {self.title} from {seller}")
            self.ticker.cancel()

    def on_failure(self, seller, notice):
        if self.is_about_the_order(seller, notice):
            self.get_logger().warning(f"{self.title} was already sold")

    def is_about_the_order(self, seller, reply):
        return reply.key == self.conversation and seller == self.ordered_from

    def ask(self, seller, performative):
        self.requests[seller, performative].publish(
            KeyValue(key=self.conversation, value=self.title)
        )


def main():
    rclpy.init()
    rclpy.spin(Buyer())
