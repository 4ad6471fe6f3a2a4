"""Protocol checking: time and memory against the length of a trace, and the number of parties.

    python benchmarks/protocols.py

Each figure is of `cdv-bench protocol check` on a file, in CPU time, less that of an empty trace.
"""

import os
import subprocess
import sys
import tempfile
from itertools import count, islice
from pathlib import Path
from random import Random

EXAMPLES = Path(__file__).parents[1] / "examples" / "protocols"


def alternating_bit(random):
    """An endless valid run, in which acknowledgements come at random moments."""
    turn, unacknowledged = 0, set()
    while True:
        bit = random.choice([*sorted(unacknowledged), *({turn} - unacknowledged)])
        receiver = ("even", "odd")[bit]
        if bit in unacknowledged:
            yield f"msg({receiver}, sender, tell, ack({bit}))"
        else:
            turn = 1 - turn
            yield f"msg(sender, {receiver}, tell, frame({bit}))"
        unacknowledged ^= {bit}


def bidding(name):
    """One bidder's endless haggling. No price comes twice, so no transition is ever reused."""
    for limit in count(10**9, -2):
        yield f"msg(manager, {name}, tell, cfp(task, {limit}))"
        yield f"msg({name}, manager, tell, propose(task, {limit - 1}))"


def contract_net(parties, random):
    bidders = [bidding(f"p{n}") for n in range(parties)]
    while True:
        yield next(random.choice(bidders))


def check(protocol, events, folder):
    """CPU seconds and peak megabytes of the command."""
    trace = folder / "trace"
    with trace.open("w") as file:
        file.writelines(f"{event}\n" for event in events)
    command = [Path(sys.executable).with_name("cdv-bench"), "protocol", "check", protocol, trace]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    _, _, usage = os.wait4(process.pid, 0)
    assert process.stdout.read().endswith(": incomplete\n")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def report(title, protocol, events, length, folder):
    start_up, _ = check(protocol, (), folder)
    seconds, megabytes = check(protocol, islice(events, length), folder)
    rate = length / (seconds - start_up)
    print(f"{title:<26}{length:>10,} events {rate:>10,.0f} events/s {megabytes:>5.0f} MB")


def main(folder):
    for length in (100_000, 300_000, 1_000_000):
        events = alternating_bit(Random(0))
        report("alternating bit", EXAMPLES / "alternating_bit.gt", events, length, folder)
    text, protocol = (EXAMPLES / "contract_net.gt").read_text(), folder / "net.gt"
    for parties, length in ((5, 10_000), (20, 10_000), (20, 40_000), (80, 10_000)):
        invited = " | ".join(f"Invited(p{n})" for n in range(parties))
        protocol.write_text(f"Everyone = {invited}.\n{text}")
        events = contract_net(parties, Random(0))
        report(f"contract net, {parties} bidders", protocol, events, length, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
