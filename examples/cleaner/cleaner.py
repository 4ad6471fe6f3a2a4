"""Worst-case search for two cleaner agents on a 5 x 5 grid, with no physics.

    python examples/cleaner/cleaner.py

The agents, the performance measure and the search's parameters are those of Silveira, Campos and
Cortés, "A Problem-solving Agent to Test Rational Agents" (ICEIS 2014). The paper adds a term for
the dirt that is left, without defining it. Ours is 1 for each place still dirty at the end, with
the same weight as the other two. The agent starts in the north-west corner, and a move into a
wall costs the same as any other and leaves it where it is.
"""

from dataclasses import dataclass

from cdv_bench import AgentTask, Choice, Genetic

SIZE = 5
PLACES = [(row, column) for row in range(SIZE) for column in range(SIZE)]
MOVES = {"Above": (-1, 0), "Below": (1, 0), "Right": (0, 1), "Left": (0, -1)}

# The paper's Table 1: (energy, cleaning) by the state of the place and the kind of action.
REWARDS = {
    ("Clean", "Aspire"): (-1.0, 0.0),
    ("Clean", "move"): (-2.0, 1.0),
    ("Clean", "No operate"): (0.0, 0.0),
    ("Dirty", "Aspire"): (-1.0, 2.0),
    ("Dirty", "move"): (-2.0, -1.0),
    ("Dirty", "No operate"): (0.0, -1.0),
}

# Its Table 2: 10 cases, 30 generations, 5 runs of 25 episodes each.
PAPER = {
    "strategy": Genetic(population=10, mutation=0.6),
    "generations": 30,
    "utility": 100_000,
    "runs": 5,
    "simulations": 10 * 30 * 5,
}


def moved(place, move):
    target = place[0] + MOVES[move][0], place[1] + MOVES[move][1]
    return target if target in PLACES else place


@dataclass
class Room:
    """The agent perceives only the place where it is."""

    dirty: set
    place: tuple = (0, 0)

    @classmethod
    def of(cls, case, random):
        return cls({place for place in PLACES if case[name_of(place)] == "Dirty"})

    def percept(self):
        return "Dirty" if self.place in self.dirty else "Clean"

    def act(self, action):
        if action == "Aspire":
            self.dirty.discard(self.place)
        elif action in MOVES:
            self.place = moved(self.place, action)


def name_of(place):
    return f"{place[0]},{place[1]}"


def simple_reflex(random):
    return lambda state: "Aspire" if state == "Dirty" else random.choice(list(MOVES))


class WithState:
    """Goes to the first neighbour that it has not visited: north, south, east, west."""

    def __init__(self, random):
        self.random, self.place, self.visited = random, (0, 0), {(0, 0)}

    def __call__(self, state):
        if state == "Dirty":
            return "Aspire"
        unvisited = (move for move in MOVES if moved(self.place, move) not in self.visited)
        move = next(unvisited, None) or self.random.choice(list(MOVES))
        self.place = moved(self.place, move)
        self.visited.add(self.place)
        return move


def reward(state, action):
    energy, cleaning = REWARDS[state, "move" if action in MOVES else action]
    return {"energy": energy, "cleaning": cleaning}


def task(agent):
    return AgentTask(
        agent,
        Room.of,
        cases={name_of(place): Choice(["Clean", "Dirty"]) for place in PLACES},
        reward=reward,
        final=lambda room: {"dirt": -len(room.dirty)},
        weights={"energy": 0.5, "cleaning": 0.5, "dirt": 0.5},
        episodes=25,
    )


AGENTS = {"simple reflex": simple_reflex, "with state": WithState}

if __name__ == "__main__":
    for name, agent in AGENTS.items():
        report = task(agent).search(**PAPER)
        worst = report.worst[0]
        print(f"{name}: {report}\n\nIts worst room, and how that began:")
        for row in range(SIZE):
            print("  ", *(worst.draws[name_of((row, column))][0] for column in range(SIZE)))
        print(*worst.history[:5], "", sep="\n")
