"""Python runs this at start-up in a job of `tfmedic run`, which puts this folder on PYTHONPATH.

It has no annotations, so that a Python 2 in the same job can still reach its own sitecustomize.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]

if sys.version_info >= (3, 6):
    from importlib.machinery import SourceFileLoader

    _job = type(sys)("_tfmedic_job")
    _job.__path__ = [os.path.join(os.path.dirname(_here), "job")]
    _job.__package__ = _job.__name__
    _job.__file__ = os.path.join(_job.__path__[0], "__init__.py")
    sys.modules[_job.__name__] = _job
    SourceFileLoader(_job.__name__, _job.__file__).exec_module(_job)
    _job.start()

# Give way to the sitecustomize that this one hides. If there is none, site expects the ImportError.
if __name__ == "sitecustomize":
    _this = sys.modules.pop("sitecustomize")
    __import__("sitecustomize")
