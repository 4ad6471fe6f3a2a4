"""What the bench and the preloaded library say to each other. The C gets these numbers as macros.

A frame is a head and a body. The head holds the body's size, an `Op`, and three numbers: `id`, `a`
and `b`. A process speaks only in its turn, which runs from GO to IDLE.
"""

from enum import IntEnum, auto
from struct import Struct

from cdv_bench.attach.wall_time import STEADY_START

HEAD = Struct("IIqqq")
# History, depth, reliability, durability, deadline, lifespan, liveliness and its lease.
QOS = Struct("8q")
ADDRESS = "CDV_STEPPED"  # the variable that tells a process where the bench is
ROLES = {"publisher": 1, "subscription": 2, "service": 4, "client": 8}


class Op(IntEnum):
    # From the bench.
    WELCOME = auto()  # a: the seed; b: what a timer's callback takes
    TIME = auto()  # a: nanoseconds since the test began
    GO = auto()  # a: whether a signal may have come, or a process ended
    ANSWER = auto()  # to a frame marked (?) below
    DATA = auto()  # id: the endpoint; a: a sequence number; b: the sender's serial; CDR
    WITHDRAW = auto()  # id: the endpoint; a: the sequence number of a message that has expired
    EVENT = auto()  # id: the endpoint; a: an Event; b: the change in matches, or a policy
    GRAPH = auto()  # the graph has changed
    STOP = auto()  # the test is over
    ABORT = auto()  # give a backtrace, and die

    # From a process.
    IDLE = auto()  # id: whether it ran; a: when it is next due; b: whether it waits on a pipe
    SEND = auto()  # id: the endpoint; a: a call's sequence number; b: its client's serial; CDR
    CONTEXT = auto()  # it has initialised ROS
    NODE = auto()  # id: the node; its name and namespace
    NODE_GONE = auto()  # id: the node
    OPEN = auto()  # (?) id: the endpoint; a: its role; b: its node; QoS, a flag, name and type
    CLOSE = auto()  # id: the endpoint
    LIST_NODES = auto()  # (?)
    LIST_NAMES = auto()  # (?) a: roles; a name, a node and a namespace, each of which may be empty
    LIST_ENDPOINTS = auto()  # (?) the same
    LEAVE = auto()  # (?) may this call go ahead? The call and its target
    REPORT = auto()  # JSON from a Python process's reporter
    SPAWNED = auto()  # id: the new process
    SIGNALLED = auto()  # id: the process, or minus the group; a: the signal
    EXITED = auto()  # a: the status
    CRASHED = auto()  # a: the signal
    FRAME = auto()  # of the backtrace. a: an address; the file that it is in, empty for the program
    STOPPED = auto()  # all is saved


class Event(IntEnum):
    MATCHED = 0
    INCOMPATIBLE_QOS = auto()
    INCOMPATIBLE_TYPE = auto()
    LOST = auto()  # which never happens here


def frame(op: Op, id: int = 0, a: int = 0, b: int = 0, body: bytes = b"") -> bytes:
    return HEAD.pack(len(body), op, id, a, b) + body


def macros() -> list[str]:
    """The compiler's flags that define these names."""
    values = {f"OP_{op.name}": op.value for op in Op}
    values |= {f"EVENT_{event.name}": event.value for event in Event}
    values |= {f"ROLE_{role.upper()}": bit for role, bit in ROLES.items()}
    values |= {"EVENT_KINDS": len(Event), "STEADY_START": STEADY_START}
    return [f"-D{name}={value}" for name, value in values.items()]
