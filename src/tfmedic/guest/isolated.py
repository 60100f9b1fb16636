"""Starts the job's settings under `python -I`, `-E` or `-S`, and then the program as Python would.

Its arguments are what followed Python's options: `-c CODE`, `-m MODULE` or a script, and the rest.
It has no annotations, so that a Python 2 still reaches its program.
"""

import os
import sys

_here = os.path.abspath(__file__)
_guest = os.path.dirname(_here)
# Unless it is told not to, Python puts the folder of the program first on its path.
_is_path_extended = os.path.realpath(sys.path[0]) == os.path.realpath(_guest)
if _is_path_extended:
    del sys.path[0]

import runpy  # noqa: E402

runpy.run_path(os.path.join(_guest, "startup", "sitecustomize.py"))
if sys.version_info >= (3, 6):
    sys.modules["_tfmedic_job.children"].start_workers_through(_here)

# It must outlast the program's last line, for threads, exit handlers and pickling.
_main = type(sys)("__main__")
vars(_main).update(__builtins__=__builtins__, __annotations__={})
_launcher, sys.modules["__main__"] = sys.modules["__main__"], _main

del sys.argv[0]
_first = sys.argv[0]
if _is_path_extended:
    _folders = {"-c": "", "-m": os.getcwd()}
    sys.path.insert(0, _folders.get(_first, os.path.dirname(os.path.realpath(_first))))

if _first == "-m":
    vars(runpy)["_run_module_as_main"](sys.argv.pop(1))  # What Python itself calls.
elif _first == "-c":
    exec(compile(sys.argv.pop(1), "<string>", "exec"), vars(_main))
else:
    _path = os.path.join(os.getcwd(), _first) if sys.version_info >= (3, 9) else _first
    vars(_main).update(__file__=_path, __cached__=None)
    with open(_path, "rb") as _file:
        _source = _file.read()
    exec(compile(_source, _path, "exec"), vars(_main))
