"""Starts the job's settings under `python -I`, `-E` or `-S`, and then the program as Python would.

Its arguments are what followed Python's options: `-c CODE`, `-m MODULE` or a script, and the rest.
It has no annotations, so that a Python 2 still reaches its program.
"""

import os
import sys

_guest = os.path.dirname(os.path.realpath(__file__))
# Unless it is told not to, Python puts the folder of the program first on its path.
_is_path_extended = os.path.realpath(sys.path[0]) == _guest
if _is_path_extended:
    del sys.path[0]

import runpy  # noqa: E402

runpy.run_path(os.path.join(_guest, "startup", "sitecustomize.py"))

del sys.argv[0]
_first = sys.argv[0]
if _is_path_extended and not os.path.isdir(_first):
    _folders = {"-c": "", "-m": os.getcwd()}
    sys.path.insert(0, _folders.get(_first, os.path.dirname(os.path.realpath(_first))))
if _first == "-c":
    _launcher, sys.modules["__main__"] = sys.modules["__main__"], type(sys)("__main__")
    exec(compile(sys.argv.pop(1), "<string>", "exec"), vars(sys.modules["__main__"]))
elif _first == "-m":
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
else:
    runpy.run_path(_first, run_name="__main__")
