"""Runs that end with no error but learn nothing, and old or missing imports. See log_cases.py."""

import os
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from log_cases import SPARSE, X, Y, case, classifier, fit, keras, layers, main

POINTS = np.random.RandomState(0).randn(256, 4).astype("float32")
SIDES = (POINTS[:, 0] > 0).astype("float32")


def network(units, activation, loss, rate=0.02, metrics=("accuracy",)):
    keras.utils.set_random_seed(1)
    last = layers.Dense(units, activation=activation)
    model = keras.Sequential([keras.Input((4,)), layers.Dense(16, activation="relu"), last])
    model.compile(keras.optimizers.Adam(rate), loss, metrics=list(metrics))
    return model


def run_script(code, **variables):
    """In a new Python, for faults at the import."""
    Path("app.py").write_text(code)
    sys.stdout.flush()
    os.execve(sys.executable, [sys.executable, "app.py"], {**os.environ, **variables})


@case("loss-not-decreasing", "one output for each class")
def three_classes_on_one_unit(fixed):
    model = network(3, "softmax", SPARSE) if fixed else network(1, "sigmoid", "binary_crossentropy")
    fit(model, POINTS, SIDES + (POINTS[:, 0] > -0.5), epochs=8)


@case("loss-not-decreasing", "divide masks by 255")
def masks_of_bytes(fixed):
    masks = SIDES * 255
    fit(
        network(1, "sigmoid", "binary_crossentropy"),
        POINTS,
        masks / 255 if fixed else masks,
        epochs=8,
    )


@case("loss-not-decreasing", "sigmoid")
def categorical_loss_on_one_unit(fixed):
    loss = "binary_crossentropy" if fixed else "categorical_crossentropy"
    fit(network(1, "sigmoid", loss), POINTS, SIDES[:, None], epochs=8)


@case("loss-not-decreasing", "no activation")
def prices_through_a_sigmoid(fixed):
    prices = 200_000 + 50_000 * POINTS[:, 0]
    model = network(1, None if fixed else "sigmoid", "mse", metrics=())
    fit(model, POINTS, prices / prices.max() if fixed else prices, epochs=8)


@case("loss-not-decreasing", "Print the learning rate")
def rate_of_zero(fixed):
    fit(network(2, "softmax", SPARSE, 0.02 if fixed else 0.0), POINTS, SIDES, epochs=8)


@case("loss-not-decreasing", "from_logits=False")
def probabilities_as_logits(fixed):
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=not fixed)
    fit(network(2, "softmax", loss), POINTS, SIDES, epochs=2)


@case("loss-not-decreasing", "one unit with sigmoid")
def one_answer_for_all(fixed):
    model = network(1, "sigmoid" if fixed else "softmax", "binary_crossentropy")
    print(model.predict(POINTS[:6], verbose=0))


@case("metric-misleading", "mean_absolute_error")
def accuracy_of_a_regression(fixed):
    model = network(1, None, "mse", metrics=["mean_absolute_error" if fixed else "accuracy"])
    fit(model, POINTS, POINTS[:, 0], epochs=8)


@case("metric-misleading", "not Accuracy()")
def exact_matches_counted(fixed):
    metric = "accuracy" if fixed else keras.metrics.Accuracy()
    fit(network(1, "sigmoid", "binary_crossentropy", 0.003, [metric]), POINTS, SIDES, epochs=8)


@case("metric-misleading", "BinaryIoU")
def overlap_of_probabilities(fixed):
    metric = keras.metrics.BinaryIoU() if fixed else keras.metrics.MeanIoU(2)
    fit(network(1, "sigmoid", "binary_crossentropy", 0.003, [metric]), POINTS, SIDES, epochs=8)


@case("validation-worse", "before you split")
def sorted_before_the_split(fixed):
    labels = np.digitize(POINTS[:, 0], [-0.5, 0.7])
    order = np.random.RandomState(0).permutation(256) if fixed else np.argsort(labels)
    model = network(3, "softmax", SPARSE)
    fit(model, POINTS[order], labels[order], validation_split=0.2, epochs=8)


@case("loss-not-finite", "a small number inside log")
def logarithm_of_zero(fixed):
    def entropy(true, predicted):
        return -true * tf.math.log(predicted + 1e-7 * fixed)

    fit(network(1, "relu", entropy), POINTS, SIDES[:, None], epochs=3)


@case("metric-name-unknown", "val_accuracy")
def best_by_an_old_name(fixed):
    monitor = "val_accuracy" if fixed else "val_acc"
    best = keras.callbacks.ModelCheckpoint("best.keras", monitor, save_best_only=True)
    fit(classifier(metrics=["accuracy"]), X, Y, validation_split=0.25, callbacks=[best])


@case("no-gradients", "connect them to the loss")
def branch_left_out(fixed):
    used, unused = tf.Variable(1.0), tf.Variable(1.0)
    with tf.GradientTape() as tape:
        loss = used * unused if fixed else used * 2
    pairs = zip(tape.gradient(loss, [used, unused]), [used, unused], strict=True)
    keras.optimizers.SGD().apply_gradients(pairs)


@case("no-gradients", "Write a subclass of Layer", keras_3=False)
def weight_used_by_a_function(fixed):
    weight = tf.Variable(1.0)

    class Scale(layers.Layer):
        def __init__(self):
            super().__init__()
            self.weight = weight

        def call(self, x):
            return x * self.weight

    (Scale() if fixed else layers.Lambda(lambda x: x * weight))(keras.Input((4,)))


@case("model-not-built", "build()", keras_3=True)
def sublayers_built_late(fixed):
    class Block(layers.Layer):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(1)

    if fixed:
        Block.build = lambda self, shape: self.dense.build(shape)
    Block().build((None, 4))


@case("model-not-built", "keras.Model(x, model.call(x))", keras_3=False)
def summary_of_a_subclass(fixed):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(1)

        def call(self, x):
            return self.dense(x)

    model, inputs = Net(), keras.Input((4,))
    model(X)
    (keras.Model(inputs, model.call(inputs)) if fixed else model).summary()


@case("input-shape-mismatch", "remove the columns", keras_3=False)
def column_with_no_input(fixed):
    inputs = {"age": keras.Input((4,), name="age")}
    model = keras.Model(inputs, layers.Dense(1)(inputs["age"]))
    model.predict({"age": X} if fixed else {"age": X, "id": Y})


@case("checkpoint-key-missing", "build the same optimizer", keras_3=True)
def weights_for_a_new_optimizer(fixed):
    trained, model = (network(2, "softmax", SPARSE) for _ in range(2))
    fit(trained, POINTS, SIDES)
    trained.save_weights("model.weights.h5")
    if fixed:
        model.optimizer.build(model.trainable_variables)
    model.load_weights("model.weights.h5")


@case("argument-invalid", "Call its fit()")
def mean_never_measured(fixed):
    images = np.ones((2, 4, 4, 3))
    generator = keras.preprocessing.image.ImageDataGenerator(featurewise_center=True)
    if fixed:
        generator.fit(images)
    generator.standardize(images[0])


@case("keras-api-changed", "next(generator)", keras_3=True)
def batch_by_an_old_method(fixed):
    batches = keras.preprocessing.image.ImageDataGenerator().flow(np.ones((2, 4, 4, 3)))
    next(batches) if fixed else batches.next()


@case("keras3-incompatible", "call fit()", keras_3=True)
def old_method_for_generators(fixed):
    model, batches = classifier(), ((X, Y) for _ in range(9))
    if fixed:
        model.fit(batches, steps_per_epoch=2)
    else:
        model.fit_generator(batches, steps_per_epoch=2)


@case("keras3-incompatible", "remove workers", keras_3=True)
def processes_for_the_data(fixed):
    options = {} if fixed else {"workers": 4}
    classifier().fit(X, Y, **options)


@case("keras3-incompatible", "tensorflow.keras.preprocessing", keras_3=True)
def augmenter_from_plain_keras(fixed):
    if fixed:
        from tensorflow.keras.preprocessing.image import ImageDataGenerator
    else:
        from keras.preprocessing.image import ImageDataGenerator
    ImageDataGenerator()


@case("keras3-incompatible", "in a list", keras_3=True)
def one_metric_alone(fixed):
    classifier(metrics=["accuracy"] if fixed else "accuracy")


@case("keras3-incompatible", "by name", keras_3=True)
def weight_named_first(fixed):
    layer = layers.Layer()
    if fixed:
        layer.add_weight(name="kernel", shape=(4,))
    else:
        layer.add_weight("kernel", shape=(4,))


@case("keras3-incompatible", "TFSMLayer", keras_3=True)
def exported_folder_loaded(fixed):
    classifier().export("saved")
    (layers.TFSMLayer if fixed else keras.models.load_model)("saved")


@case("keras-api-changed", "tensorflow.keras.utils")
def utilities_of_an_old_keras(fixed):
    if fixed:
        from tensorflow.keras.utils import to_categorical
    else:
        from keras.utils.np_utils import to_categorical
    to_categorical(Y)


@case("keras-api-changed", "tensorflow.keras.layers")
def layers_of_an_old_keras(fixed):
    if fixed:
        from tensorflow.keras.layers import Conv2D
    else:
        from keras.layers.convolutional import Conv2D
    Conv2D(1, 1)


@case("argument-invalid", "verbose=0")
def progress_without_a_console(fixed):
    console, sys.stdout = sys.stdout, None
    try:
        classifier().predict(X, verbose=0 if fixed else 1)
    finally:
        sys.stdout = console


@case("module-shadowed", "Rename")
def script_named_like_a_module(fixed):
    Path("dice.py" if fixed else "random.py").write_text("SIDES = 6\n")
    run_script("import tensorflow as tf\n")


@case("tensorflow-broken", "Rename any tensorflow.py")
def script_named_like_the_package(fixed):
    Path("first_steps.py" if fixed else "tensorflow.py").write_text("STEPS = 1\n")
    run_script("import tensorflow as tf\ntf.constant(1)\n")


@case("keras-api-changed", "KERAS_BACKEND=tensorflow", keras_3=True)
def backend_not_installed(fixed):
    run_script("import keras\n", KERAS_BACKEND="tensorflow" if fixed else "jax")


if __name__ == "__main__":
    main(*sys.argv[1:])
