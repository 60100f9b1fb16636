"""Mistakes with tensors, tf.function and tf.distribute. See log_cases.py."""

import sys

import tensorflow as tf
from log_cases import X, Y, case, keras, main


def two_replicas():
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


@case("symbolic-tensor-misused", "tf.tensor_scatter_nd_update")
def element_assigned(fixed):
    mask = tf.zeros(4)
    if fixed:
        tf.tensor_scatter_nd_update(mask, [[0]], [1.0])
    else:
        mask[0] = 1.0


@case("symbolic-tensor-misused", "tf.reshape")
def array_method_on_a_tensor(fixed):
    image = tf.ones((2, 2))
    tf.reshape(image, [4]) if fixed else image.reshape(4)


@case("symbolic-tensor-misused", "tf.strings.split")
def path_split_in_map(fixed):
    def label(path):
        return tf.strings.split(path, "/")[0] if fixed else path.split("/")[0]

    list(tf.data.Dataset.from_tensors("cats/1.png").map(label))


@case("symbolic-tensor-misused", "tf.py_function")
def path_opened_in_map(fixed):
    def size(path):
        with open(path.numpy() if fixed else path) as file:
            return len(file.read())

    paths = tf.data.Dataset.from_tensors(__file__)
    list(paths.map((lambda path: tf.py_function(size, [path], tf.int32)) if fixed else size))


@case("symbolic-tensor-misused", "tf.TensorArray")
def tensor_grown_in_a_loop(fixed):
    @tf.function
    def decode(steps):
        tokens = tf.TensorArray(tf.int32, steps) if fixed else tf.zeros([0], tf.int32)
        for step in tf.range(steps):
            tokens = tokens.write(step, step) if fixed else tf.concat([tokens, [step]], 0)
        return tokens.stack() if fixed else tokens

    decode(tf.constant(3))


@case("symbolic-tensor-misused", "the same on every path")
def value_from_one_branch(fixed):
    @tf.function
    def clip(x):
        if x > 1:
            return tf.constant(1.0)
        return x if fixed else None

    clip(tf.constant(2.0))


@case("symbolic-tensor-misused", "Return only tensors")
def object_returned(fixed):
    def build():
        return keras.layers.ReLU()

    (build if fixed else tf.function(build))()


@case("tensor-from-other-graph", "tf.TensorArray")
def list_filled_in_a_loop(fixed):
    @tf.function
    def unroll(steps):
        array, outputs = tf.TensorArray(tf.int32, steps), []
        for step in tf.range(steps):
            array = array.write(step, step * 2)
            outputs.append(step * 2)
        return array.stack() if fixed else tf.stack(outputs)

    unroll(tf.constant(3))


@case("tensor-from-other-graph", "return it")
def loss_kept_in_a_list(fixed):
    losses = []

    @tf.function
    def step(x):
        loss = tf.reduce_sum(x)
        if not fixed:
            losses.append(loss)
        return loss

    losses.append(step(X))
    tf.add_n(losses)


@case("variable-created-twice", "outside the function")
def table_of_weights_in_a_function(fixed):
    outside = tf.Variable(tf.random.normal([4]))

    @tf.function
    def step(x):
        return x * (outside if fixed else tf.Variable(tf.random.normal([4])))

    step(X)


@case("python-mistake", "x.shape[0]")
def shape_called(fixed):
    print(X.shape[0] if fixed else X.shape(0))


@case("shape-mismatch", "x[None]")
def length_of_a_scalar(fixed):
    loss = tf.reduce_mean(X)
    len(loss[None] if fixed else loss)


@case("dtype-mismatch", "tf.cast")
def pixels_divided(fixed):
    image = tf.zeros((2, 2), tf.uint8)
    (tf.cast(image, tf.float32) if fixed else image) / 255.0


@case("dtype-mismatch", "tf.cast")
def floats_made_one_hot(fixed):
    labels = tf.constant(Y, tf.float32)
    tf.one_hot(tf.cast(labels, tf.int32) if fixed else labels, 3)


@case("dtype-mismatch", "x.encode()")
def text_in_a_record(fixed):
    name = "cat"
    tf.train.BytesList(value=[name.encode() if fixed else name])


@case("index-out-of-range", "largest")
def confusion_of_too_few_classes(fixed):
    tf.math.confusion_matrix(Y, Y, num_classes=3 if fixed else 2)


@case("training-slow", "after the `with` block")
def gradient_inside_the_tape(fixed):
    weight = tf.Variable(1.0)
    with tf.GradientTape(persistent=True) as tape:
        loss = weight * 2
        if not fixed:
            tape.gradient(loss, weight)
    tape.gradient(loss, weight)


@case("training-slow", "Put @tf.function")
def replicas_run_eagerly(fixed):
    strategy = two_replicas()

    def step():
        return strategy.run(lambda: tf.ones(()))

    (tf.function(step) if fixed else step)()


@case("strategy-misused", "tf.nn.compute_average_loss", keras_3=False)
def loss_averaged_on_each_replica(fixed):
    strategy = two_replicas()
    loss = keras.losses.MeanSquaredError(reduction="none" if fixed else "auto")

    def step():
        return tf.nn.compute_average_loss(loss(X, X)) if fixed else loss(X, X)

    tf.function(lambda: strategy.run(step))()


@case("strategy-misused", "strategy.run")
def shared_batch_used_directly(fixed):
    strategy = two_replicas()
    batches = strategy.experimental_distribute_dataset(
        tf.data.Dataset.from_tensor_slices(X).batch(8)
    )
    batch = next(iter(batches))
    tf.function(lambda: strategy.run(tf.reduce_sum, (batch,)))() if fixed else tf.reduce_sum(batch)


@case("strategy-misused", "Create one strategy")
def strategy_made_twice(fixed):
    first = two_replicas()
    second = first if fixed else tf.distribute.MirroredStrategy()
    with first.scope(), second.scope():
        tf.Variable(1.0)


if __name__ == "__main__":
    main(*sys.argv[1:])
