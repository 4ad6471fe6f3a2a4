"""Controllers that unlock a door when it is rung for, each with one rare fault."""


def _serve(port, forgets):
    bell, latch = port.subscribe("bell"), port.subscribe("latch", depth=1)
    while True:
        port.publish("phase", "idle")
        force = bell.take()
        port.publish("phase", "checking")
        latch.clear()
        readings = [latch.take(0.06) for _ in range(2)]
        port.publish("phase", "opening")
        if not forgets(force, readings):
            port.publish("answer", "open")


def interrupted(port):
    """Forgets the bell if the latch's sensor falls silent between its two readings."""
    _serve(port, lambda force, readings: readings[0] is not None and readings[1] is None)


def resonant(port):
    """Forgets a bell that is rung with one force in a thousand."""
    _serve(port, lambda force, readings: abs(force - 0.613) < 0.0005)
