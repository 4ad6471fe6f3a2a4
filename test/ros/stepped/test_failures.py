"""A program that crashes, hangs or reaches outside is an error, and leaves no process behind."""

import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from outcomes import eventually
from ros.lockstep.echo import play

from cdv_bench.core.errors import InputError

pytestmark = pytest.mark.ros

SWALLOWING = '"$0" "$1"; exit 0'  # as `ros2 launch` does


def running(program):
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if (process.info["cmdline"] or [""])[0] == program]


def test_a_crash_under_a_wrapper_gives_its_signal_and_its_line(stepped, node):
    error = play(stepped("sh", "-c", SWALLOWING, node, "crash")).error
    assert "crashed with signal 11" in error.message
    assert "#0 write_to_nowhere at" in error.traceback
    assert "node.c:" in error.traceback


@pytest.mark.parametrize(
    ("role", "words", "shown"),
    [
        ("throw", "signal 6", "planted"),
        ("overflow", "signal 11", "overflow(int)"),
        ("killed", "was killed by a signal", ""),
        ("device", "open (/dev/ttyPlanted) cannot run in simulated time", "threads.cpp:"),
        ("flock", "flock cannot run in simulated time", "threads.cpp:"),
        ("deaf", "did not let simulated time advance", ""),
        ("atomic", "did not let simulated time advance for 0.2 s", "spin_on_atomic"),
    ],
)
def test_what_cannot_go_on_is_an_error_with_its_place(stepped, threads, role, words, shown):
    runner = stepped("sh", "-c", SWALLOWING, threads, role)
    runner.attachment.hang_s = 0.2
    error = play(runner).error
    assert words in error.message
    assert shown in error.traceback
    assert not running(threads)


def test_a_socket_is_refused_before_it_connects(stepped, threads):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        message = play(stepped(threads, "socket", port)).error.message
        assert f"connect (port {port}) cannot run" in message
        assert "--attach process" in message
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_nodes_exit_code_counts_but_a_helpers_does_not(stepped, node):
    runner = stepped("sh", "-c", f"/bin/false; {SWALLOWING}", node, "exit")
    assert "exited with code 7" in play(runner).error.message


def test_a_forked_node_gives_its_exit_code_and_its_server_ends_with_the_runner(stepped, node):
    runner = stepped(node, "exit")
    assert "exited with code 7" in play(runner).error.message
    runner.attachment.close()
    assert not running(node)


def test_a_node_that_lacks_a_library_says_so(stepped, node, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "")
    error = play(stepped(node, "echo")).error
    assert "exited with code 127" in error.message
    assert "librcl" in error.traceback


def test_a_program_that_gets_round_the_library_is_an_error(stepped):
    error = play(stepped("sh", "-c", "env -u LD_PRELOAD sleep 60")).error
    assert "without LD_PRELOAD" in error.message


def test_a_daemon_ends_with_its_test(stepped, node):
    assert play(stepped("sh", "-c", 'setsid "$0" echo &', node)).error is None
    assert not running(node)


def test_killing_the_bench_ends_even_a_process_that_spins(stepped, threads):
    bench = stepped("sh", "-c", 'setsid "$0" atomic &', threads).setup.bench
    script = (
        "from ros.lockstep.echo import *; import sys; "
        "play(Runner(Setup(bench=sys.argv[1], attach='stepped')))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, bench], cwd=Path(__file__).parents[2]
    ) as parent:
        eventually(lambda: any(found.num_threads() > 1 for found in running(threads)))
        parent.kill()
    eventually(lambda: not running(threads), 10)


def test_with_no_compiler_it_says_what_to_install(stepped, tmp_path, monkeypatch):
    from cdv_bench.ros.stepped.building import library

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    library.cache_clear()
    with pytest.raises(InputError, match="apt install gcc"):
        stepped()
