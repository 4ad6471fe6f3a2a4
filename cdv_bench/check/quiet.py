"""Keeps smach from printing a line for every transition."""

from collections.abc import Iterator
from contextlib import contextmanager

import smach


@contextmanager
def quiet_smach() -> Iterator[None]:
    """Errors are silenced too: smach logs one for every state that the end of a test unwinds."""
    loggers = smach.loginfo, smach.logwarn, smach.logdebug, smach.logerr
    smach.set_loggers(*[id] * len(loggers))
    try:
        yield
    finally:
        smach.set_loggers(*loggers)
