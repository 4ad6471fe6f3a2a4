import pytest
from ros.lockstep.echo import events, play

pytestmark = pytest.mark.ros

CALLS = """
    self.create_service(SetBool, "brake", lambda request, response: response)
    client = self.create_client(SetBool, "brake")
    call = lambda *_: self.say(client.call(SetBool.Request()) is not None)
    self.listen()
    {caller}
"""


def test_a_blocking_call_in_a_callback_is_an_error(build):
    body = CALLS.format(caller="self.create_timer(2, call)")
    assert "calls brake and waits, which deadlocks" in play(build(body)).error.message


def test_a_blocking_call_from_another_thread_is_answered(build):
    body = CALLS.format(caller="threading.Timer(3, call).start()")
    assert events(play(build(body, imports="import threading")))[-1] == (3.0, "True")
