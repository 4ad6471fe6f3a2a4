"""The controller of scripts that talk to the facilitator alone."""


def idle(_port: object) -> None:
    pass
