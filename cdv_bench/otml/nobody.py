"""The controller of scripts that talk to the facilitator alone."""


def idle(_port: object) -> None:  # pragma: no cover (no code of the user's, so none to report)
    pass
