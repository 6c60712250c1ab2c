"""Runs a command in a process of its own, forked from one that has already imported the package.

Importing takes most of a short command's time, and the suite runs over a thousand commands.
"""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from multiprocessing.connection import wait

TIMEOUT = 120
_DIGITS = 8
_PRELOADED = "alerts changes doctor export observe recap rules search status undo wait watch web"


class Forked:
    """As much of a Popen as the tests use. Its parent writes its pid, and then its exit code, to `news`."""

    stdin = returncode = None

    def __init__(self, out, err, news):
        self.stdout, self.stderr, self._news = open(out), open(err), news  # noqa: SIM115 - their readers close them
        self.pid = self._next_number()

    def poll(self, timeout=0):
        if self.returncode is None and wait([self._news], timeout):
            self.returncode = self._next_number()
            os.close(self._news)
        return self.returncode

    def wait(self, timeout=TIMEOUT):
        assert self.poll(timeout) is not None, "the command did not end"
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def _next_number(self):
        return int(os.read(self._news, _DIGITS))


class ForkServer:
    """It starts on first use."""

    def __init__(self):
        self._process = None

    def start(self, arguments, env, cwd):
        if not self._process:
            self._start()
        ours, theirs = zip(*(os.pipe() for _ in range(3)), strict=True)
        socket.send_fds(self._socket, [json.dumps([arguments, env, str(cwd)]).encode()], theirs)
        for end in theirs:
            os.close(end)
        return Forked(*ours)

    def run(self, arguments, env, cwd):
        process = self.start(arguments, env, cwd)
        with process.stdout, process.stderr, ThreadPoolExecutor() as pool:
            out, err = pool.map(lambda stream: stream.read(), (process.stdout, process.stderr))
        return subprocess.CompletedProcess(arguments, process.wait(), out, err)

    def _start(self):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # Its output is a pipe, so that Python sets up the streams as each command will need them.
            command, pipe = [sys.executable, "-E", "-P", __file__], subprocess.PIPE
            self._process = subprocess.Popen(
                command, env={"LANG": "C.UTF-8"}, cwd="/", stdin=theirs, stdout=pipe, stderr=pipe
            )

    def close(self):
        if self._process:
            self._socket.close()
            assert self._process.communicate(timeout=TIMEOUT) == (b"", b"")


def _fork_for_each_request():
    """This returns only in a child, which then has the request's streams, arguments, variables and folder."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            request, ends, *_ = socket.recv_fds(requests, 1 << 20, 3)
            if not request:
                sys.exit()
            if not os.fork():
                break
            for end in ends:
                os.close(end)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    *streams, news = ends
    if child := os.fork():
        for stream in streams:
            os.close(stream)
        os.write(news, b"%*d" % (_DIGITS, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))
        os._exit(0)
    os.setpgrp()
    os.write(news, b"%*d" % (_DIGITS, os.getpid()))
    os.close(news)
    for number, stream in enumerate([os.open(os.devnull, os.O_RDONLY), *streams]):
        os.dup2(stream, number)
        os.close(stream)
    sys.argv[1:], variables, folder = json.loads(request)
    os.environ.update(variables)
    os.chdir(folder)
    signal.alarm(TIMEOUT)


if __name__ == "__main__":
    from seance.cli import main

    for name in ["group", *_PRELOADED.split()]:
        import_module(f"seance.cli.{name}")
    gc.freeze()
    _fork_for_each_request()
    main()
