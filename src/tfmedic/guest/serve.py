"""Entry point of every guest script: a request in, lines of answers out.

Both are plain data in marshal's format 2, which every Python 3 reads and writes alike. Importing
json would take a third of a quick probe's time.
"""

import gc
import marshal
import os
import sys

MARSHAL_FORMAT = 2
ANSWER_PREFIX = "tfmedic-answer:"


def main() -> None:
    is_driver_probe = sys.flags.no_site  # It ends at once, and has nothing to tidy.
    if is_driver_probe:
        gc.disable()
    here = os.path.dirname(os.path.abspath(__file__))
    # Our modules must not shadow the user's.
    sys.path[:] = [entry for entry in sys.path if entry not in (here, os.path.realpath(here))]

    from importlib.machinery import SourceFileLoader

    name = sys.argv.pop(1)
    script = type(sys)("tfmedic_guest")
    script.__file__ = os.path.join(here, name + ".py")
    sys.modules[script.__name__] = script
    SourceFileLoader(script.__name__, script.__file__).exec_module(script)

    # Whatever else prints to standard output goes to the log, so that it cannot split an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for answer in script.serve(marshal.loads(sys.stdin.buffer.read())):
        answers.write(f"\n{ANSWER_PREFIX}{marshal.dumps(answer, MARSHAL_FORMAT).hex()}\n")
        answers.flush()
    if is_driver_probe:
        os._exit(0)


if __name__ == "__main__":
    main()
