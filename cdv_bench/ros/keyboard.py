"""A keyboard on the controller's standard input."""

from cdv_bench.core.clock import Wakeup
from cdv_bench.core.errors import InputError
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage


class Keyboard(Part["Typist"]):
    """Gives a node that is attached as `rclpy` a terminal, for `input`, `sys.stdin` and `select`.

    In an action, `stage[keyboard].type(text)` types on it. Each text is the event `typed`.
    """

    events = ("typed",)
    assumptions = ("The node's standard input is a terminal, on which only the tests type.",)

    def start(self, stage: Stage) -> "Typist":
        if stage.plug_keyboard is None:
            raise InputError("a Keyboard needs a node that runs with --attach rclpy", self.where)
        typist = Typist(stage)
        stage.plug_keyboard(typist)
        return typist


class Typist:
    """A keyboard during one test. `unread` is what the node has yet to take."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.unread = ""
        self.pressed = Wakeup()
        self.is_raw = False  # as the node has set its terminal: keys pass without waiting for Enter
        self.was_read = False

    def type(self, text: str, rate: float = 10.0) -> None:
        """Press each key of `text`, `rate` a second, and block meanwhile. A newline is Enter."""
        if not (isinstance(text, str) and rate > 0):
            raise InputError(f"type() takes text and a rate above zero, not {text!r} and {rate!r}")
        self._stage.record("typed", text)
        for key in text:
            self.unread += key
            self.pressed.notify()
            self._stage.sleep(1 / rate)
