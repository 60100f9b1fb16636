"""The runner and the helpers of log_mistakes*.py, which each stack's own Python runs.

    python log_mistakes.py FOLDER [WORD...]

Each program runs twice, in forks: as it was written, and with `fixed` true, which makes the change
that explain's remedy asks for. FOLDER gets both logs, and `cases.tsv`.
"""

import os
import shutil
import signal
import sys
import traceback

import numpy as np
import tensorflow as tf

keras, layers = tf.keras, tf.keras.layers
CASES = []
MOST_SECONDS = 120
X, Y = np.random.RandomState(0).rand(16, 4).astype("float32"), np.arange(16) % 3
SPARSE = "sparse_categorical_crossentropy"


def case(rule, remedy, keras_3=None):
    """`remedy` holds the words of the remedy that the fixed program follows.

    A program whose message differs between Keras 2 and 3 can have one `case` for each.
    """

    def register(program):
        if keras_3 in (None, hasattr(keras, "ops")):
            CASES.append((program, rule, remedy))
        return program

    return register


def classifier(units=3, loss=SPARSE, shape=(4,), hidden=(), **options):
    last = layers.Dense(units, activation="softmax")
    model = keras.Sequential([keras.Input(shape), *hidden, last])
    model.compile("sgd", loss, **options)
    return model


def fit(model, *data, **options):
    return model.fit(*data, verbose=2, **options)


def dataset(x=X, y=Y):
    return tf.data.Dataset.from_tensor_slices((x, y))


def run_forked(program, fixed, path):
    """In an empty folder, so that no program finds the files of another."""
    work = os.path.join(os.path.dirname(path), "work")
    shutil.rmtree(work, ignore_errors=True)
    os.mkdir(work)
    if os.fork():
        return os.wait()[1]
    os.chdir(work)
    signal.alarm(MOST_SECONDS)
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    status = 0
    try:
        program(fixed)
    except Exception as error:
        sys.stdout.flush()
        # Without this frame, which a user's traceback does not have.
        traceback.print_exception(error.with_traceback(error.__traceback__.tb_next))
        status = 1
    sys.stdout.flush()
    os._exit(status)


def main(folder, *words):
    rows = []
    for program, rule, remedy in CASES:
        name = program.__name__
        if not words or any(word in name for word in words):
            run_forked(program, False, os.path.join(folder, f"{name}.log"))
            status = run_forked(program, True, os.path.join(folder, f"{name}.fixed"))
            rows.append(f"{name}\t{rule}\t{remedy}\t{status}\n")
    with open(os.path.join(folder, "cases.tsv"), "w") as file:
        file.writelines(rows)
