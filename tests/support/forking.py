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

TIMEOUT = 120
_PRELOADED = "alerts changes doctor export observe recap rules search status undo wait watch"


class ForkServer:
    """It starts on first use, and runs one command at a time."""

    def __init__(self):
        self._process = None

    def run(self, arguments, env, cwd):
        if not self._process:
            self._start()
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        socket.send_fds(self._socket, [json.dumps([arguments, env, str(cwd)]).encode()], [their_out, their_err])
        os.close(their_out)
        os.close(their_err)
        with open(out) as stdout, open(err) as stderr, ThreadPoolExecutor() as pool:
            texts = pool.submit(stdout.read), pool.submit(stderr.read)
            code = int(self._socket.recv(16))
            return subprocess.CompletedProcess(arguments, code, *(text.result() for text in texts))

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
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            request, streams, *_ = socket.recv_fds(requests, 1 << 20, 2)
            if not request:
                sys.exit()
            if not (child := os.fork()):
                break
            for stream in streams:
                os.close(stream)
            requests.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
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
