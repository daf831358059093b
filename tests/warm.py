"""A Python whose imports are already done, for tests that start many processes.

Snakemake and a toy job spend most of their time importing. So a server imports the
libraries once, and `warm_python` gives a program to call in place of ``python``. For each
call the server forks a process with the caller's arguments, streams, folder, environment
and limit on file sizes. ``sys.executable`` names the same program there, so Snakemake's
jobs are warm too.

A warm process has one thread for arithmetic, and the server's mounts. Tests of those, of
what is imported, or of a variable that an import reads need a new interpreter.
"""

import atexit
import contextlib
import gc
import marshal
import os
import pkgutil
import resource
import runpy
import select
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path

# What crowlib and Snakemake import only once they need it.
LATE_IMPORTS = [
    *("sklearn.cluster", "scipy.stats", "matplotlib.backends.backend_agg"),
    *("snakemake.workflow", "smart_open", "requests"),
]
# Every call starts this, so it imports only what is built in.
CLIENT = """
import _socket, marshal, posix, resource, sys
server = _socket.socket(_socket.AF_UNIX)
server.connect(sys.argv[1])
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
server.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
limit = resource.getrlimit(resource.RLIMIT_FSIZE)
server.sendall(marshal.dumps((sys.argv[2:], posix.getcwd(), posix.environ, limit)))
sys.exit((server.recv(1) or b"\\xff")[0])
"""


@cache
def warm_python():
    """Start the server, which lasts as long as this process. Return the program's path."""
    folder = tempfile.TemporaryDirectory()
    program, address = Path(folder.name, "python"), f"{folder.name}/socket"
    client = shlex.join([sys.executable, "-IS", "-c", CLIENT, address])
    program.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    program.chmod(0o700)
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(listener.fileno()), program],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
    atexit.register(folder.cleanup)
    atexit.register(server.communicate)
    return str(program)


def serve(listener):
    """Fork for each call, until standard input closes."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as caller:
            if not os.fork():
                listener.close()
                run_for(caller)
        reap(os.WNOHANG)
    reap(0)


def reap(flags):
    """Collect the forks that have ended, so that ``time`` counts their work."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, flags)[0]:
            pass


def run_for(caller):
    """Take the caller's place, run its command, and send it the exit status."""
    os.setsid()
    for number, stream in enumerate(socket.recv_fds(caller, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    arguments, folder, environment, limit = marshal.load(caller.makefile("rb"))
    resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    os.chdir(folder)
    os.environb.clear()
    os.environb.update(environment)
    threading.Thread(target=die_with, args=[caller], daemon=True).start()
    status = exit_status(arguments)
    sys.stdout.flush()
    sys.stderr.flush()
    caller.send(bytes([status]))
    os._exit(status)


def die_with(caller):
    caller.recv(1)
    os.killpg(0, signal.SIGKILL)


def exit_status(arguments):
    """Do as Python does with ``-m MODULE ...`` or ``-P SCRIPT ...``."""
    flag, *sys.argv = arguments
    try:
        if flag == "-m":
            sys.path.insert(0, str(Path.cwd()))
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            assert flag == "-P", f"a warm Python cannot run {arguments}"
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def warm_up():
    from snakemake.cli import get_argument_parser

    import crowlib

    get_argument_parser()  # It finds and imports Snakemake's plugins.
    own = [
        module.name for module in pkgutil.walk_packages(crowlib.__path__, "crowlib.")
    ]
    for name in [*own, *LATE_IMPORTS]:
        if name != "crowlib.__main__":
            import_module(name)


if __name__ == "__main__":
    descriptor, sys.executable = sys.argv[1:]
    gc.disable()
    warm_up()
    gc.freeze()  # Or each fork's collector would copy all of the server's memory.
    gc.enable()
    serve(socket.socket(fileno=int(descriptor)))
