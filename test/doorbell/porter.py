"""The doorbell's controllers."""

import ctypes
import os
import re
import signal
import sys
from itertools import count


def prompt(port, delay=lambda number, force: 0.4 * force):
    bell = port.subscribe("bell")
    for number in count(1):
        port.sleep(delay(number, bell.take()))
        port.publish("answer", "coming")


def tired(port):
    prompt(port, lambda number, force: 0.6 if number == 3 else 0.1)


def startled(port):
    prompt(port, lambda number, force: 0.6 * force)


def obedient(port):
    """Does whatever it is asked."""
    port.subscribe("bell")
    globals()[f"do_{port.subscribe('request').take()}"](port)


def do_spin(port):
    while True:
        print("still here")


def do_sleep(port):
    os.read(os.pipe()[0], 1)


def do_native(port):
    re.fullmatch("(a*)*b", "a" * 100)


def do_segfault(port):
    ctypes.string_at(0)


def do_raise(port):
    raise ValueError("no such door")


def do_exit(port):
    os._exit(0)


def do_hog(port):
    hoard = [b"x" * 2**20 for _ in range(400)]
    os.read(os.pipe()[0], len(hoard))


def do_shout(port):
    print("\x1b[2J" + "loud " * 200_000)
    os.write(2, b"\xff\xfe")
    sys.stdout.close()


def do_die(port):
    os.kill(os.getpid(), signal.SIGKILL)


def do_toil(port):
    """Slow, but never stuck."""
    for _ in range(60):
        end = os.times().user + 0.02
        while os.times().user < end:
            pass
        port.sleep(0.015)
