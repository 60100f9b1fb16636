"""Everyday mistakes, for log_remedies.py. log_cases.py says how they are run."""

import ctypes
import faulthandler
import os
import resource
import sys

import numpy as np
import tensorflow as tf
from log_cases import SPARSE, X, Y, case, classifier, dataset, fit, keras, layers, main


@case("input-shape-mismatch", "x[None]")
def no_batch_axis(fixed):
    image = np.ones((8, 8, 3))
    classifier(shape=(8, 8, 3), hidden=[layers.Flatten()])(image[None] if fixed else image)


@case("input-shape-mismatch", "dataset.batch()")
def dataset_not_batched(fixed):
    fit(classifier(), dataset().batch(4) if fixed else dataset())


@case("input-shape-mismatch", "return_sequences=True")
def stacked_lstm(fixed):
    classifier(shape=(5, 4), hidden=[layers.LSTM(2, return_sequences=fixed), layers.LSTM(2)])


@case("input-shape-mismatch", 'padding="same"')
def image_too_small(fixed):
    convolutions = [layers.Conv2D(2, 3, padding="same" if fixed else "valid") for _ in range(3)]
    classifier(shape=(4, 4, 1), hidden=convolutions)(np.ones((1, 4, 4, 1)))


@case("input-shape-mismatch", "one array for each Input")
def one_input_of_two(fixed):
    inputs = [keras.Input((4,)), keras.Input((4,))]
    keras.Model(inputs, layers.Add()(inputs)).predict([X, X] if fixed else X)


@case("label-shape-mismatch", SPARSE)
def labels_not_one_hot(fixed):
    fit(classifier(loss=SPARSE if fixed else "categorical_crossentropy"), X, Y)


@case("label-shape-mismatch", "categorical_crossentropy")
def one_hot_with_sparse_loss(fixed):
    fit(classifier(loss="categorical_crossentropy" if fixed else SPARSE), X, np.eye(3)[Y])


@case("label-shape-mismatch", "3 units")
def wrong_number_of_classes(fixed):
    fit(classifier(3 if fixed else 5, "categorical_crossentropy"), X, np.eye(3)[Y])


@case("label-shape-mismatch", "Flatten")
def no_flatten(fixed):
    model = classifier(3, "categorical_crossentropy", (2, 2, 1), [layers.Flatten()] * fixed)
    fit(model, X.reshape(-1, 2, 2, 1), np.eye(3)[Y])


@case("index-out-of-range", "subtract 1")
def labels_from_one(fixed):
    fit(classifier(), X, Y + 1 - fixed)


@case("loss-not-finite", "labels run from 0")
def labels_from_one_under_xla(fixed):
    fit(classifier(jit_compile=True), X, Y + 1 - fixed, epochs=2)


@case("loss-not-finite", "Lower the learning rate")
def learning_rate_too_high(fixed):
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.1 if fixed else 1e4), "mse")
    fit(model, X, Y, epochs=12)


@case("loss-not-decreasing", "sigmoid", keras_3=True)
def softmax_on_one_unit(fixed):
    last = layers.Dense(1, activation="sigmoid" if fixed else "softmax")
    model = keras.Sequential([keras.Input((4,)), last])
    model.compile("sgd", "binary_crossentropy")
    fit(model, X, Y % 2)


@case("index-out-of-range", "largest id plus 1")
def small_vocabulary(fixed):
    layers.Embedding(11 if fixed else 10, 2)(np.array([[1, 10]]))


@case("shape-unknown", "tf.ensure_shape", keras_3=False)
def numpy_function(fixed):
    def load(x, y):
        x, y = tf.numpy_function(lambda *values: values, [x, y], [tf.float32, tf.int64])
        return (tf.ensure_shape(x, [4]), tf.ensure_shape(y, [])) if fixed else (x, y)

    fit(classifier(metrics=["accuracy"]), dataset().map(load).batch(4))


@case("samples-differ", "padded_batch")
def uneven_batch(fixed):
    data = tf.data.Dataset.range(1, 4).map(tf.range)
    list(data.padded_batch(2) if fixed else data.batch(2))


@case("samples-differ", "len(x) equals len(y)")
def fewer_labels(fixed):
    fit(classifier(), X, Y if fixed else Y[1:])


@case("dtype-mismatch", "tf.cast")
def float64_times_float32(fixed):
    doubles = tf.constant(np.ones((4, 4)))
    tf.matmul(tf.constant(X), tf.cast(doubles, tf.float32) if fixed else doubles)


@case("dtype-mismatch", "tf.cast")
def integer_labels_in_a_graph(fixed):
    tf.function(lambda x, y: x * (tf.cast(y, tf.float32) if fixed else y))(X[:, 0], Y)


@case("data-not-convertible", "class numbers")
def text_labels(fixed):
    names = tf.constant(["cat", "dog", "eel"])
    fit(classifier(), dataset(y=Y if fixed else tf.gather(names, Y)).batch(4))


@case("data-not-convertible", "numbers")
def object_array(fixed):
    mixed = X.astype(object)
    fit(classifier(), np.asarray(mixed, dtype="float32") if fixed else mixed, Y)


@case("data-empty", "one subfolder for each class")
def no_images(fixed):
    os.makedirs("images/cats/old", exist_ok=True)
    tf.io.write_file("images/cats/1.png", tf.io.encode_png(tf.zeros((2, 2, 3), tf.uint8)))
    keras.utils.image_dataset_from_directory("images" if fixed else "images/cats/old")


@case("data-file-unreadable", "ignore_errors")
def bad_image(fixed):
    images = tf.data.Dataset.from_tensors(b"<html>Not found</html>").map(tf.io.decode_jpeg)
    list(images.apply(tf.data.experimental.ignore_errors()) if fixed else images)


@case("data-file-unreadable", 'compression_type="GZIP"')
def compressed_records(fixed):
    with tf.io.TFRecordWriter("data.tfrecord", "GZIP") as writer:
        writer.write(b"record")
    list(tf.data.TFRecordDataset("data.tfrecord", compression_type="GZIP" if fixed else None))


@case("data-file-unreadable", "Use its names")
def wrong_feature(fixed):
    example = tf.train.Example()
    example.features.feature["label"].int64_list.value.append(1)
    features = {"label" if fixed else "class": tf.io.FixedLenFeature([], tf.int64)}
    tf.io.parse_single_example(example.SerializeToString(), features)


@case("file-not-found", "Check the path")
def absent_file(fixed):
    tf.io.read_file(__file__ if fixed else "images/0001.jpg")


@case("shape-mismatch", "real size")
def fixed_batch_size(fixed):
    tf.reshape(X[:3], [-1 if fixed else 4, 4])


@case("input-ran-out", "repeat()")
def too_many_steps(fixed):
    data = dataset().batch(4)
    fit(classifier(), data.repeat() if fixed else data, steps_per_epoch=9)


@case("no-gradients", "inside the GradientTape")
def outside_the_tape(fixed):
    model = classifier()
    early = model(X)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(X) if fixed else early)
    weights = model.trainable_variables
    model.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))


@case("metric-name-unknown", "history.history.keys()")
def old_metric_name(fixed):
    fit(classifier(metrics=["accuracy"]), X, Y).history["accuracy" if fixed else "acc"]


@case("training-slow", "Pass tensors")
def retracing(fixed):
    double = tf.function(lambda x: x * 2)
    for number in range(8):
        double(tf.constant(number) if fixed else number)


@case("model-not-built", "Call compile()")
def not_compiled(fixed):
    fit(classifier() if fixed else keras.Sequential([keras.Input((4,)), layers.Dense(3)]), X, Y)


@case("model-not-built", "keras.Input")
def weights_before_build(fixed):
    classifier().save_weights("model.weights.h5")
    model = keras.Sequential([*[keras.Input((4,))] * fixed, layers.Dense(3)])
    model.load_weights("model.weights.h5")


@case("model-wiring-error", "Input tensors themselves")
def disconnected(fixed):
    first, second = keras.Input((4,)), keras.Input((4,))
    keras.Model(first if fixed else second, layers.Dense(1)(first))(X)


@case("symbolic-tensor-misused", "run_eagerly=True")
def numpy_in_a_metric(fixed):
    def top(labels, outputs):
        return outputs.numpy().max()

    fit(classifier(metrics=[top], run_eagerly=fixed), X, Y)


@case("variable-created-twice", "outside the function")
def variable_in_a_function(fixed):
    outside = tf.Variable(1.0)
    tf.function(lambda: (outside if fixed else tf.Variable(1.0)) + 1)()


class Double(layers.Layer):
    def call(self, x):
        return x * 2


@case("keras-custom-object", 'custom_objects={"Double": Double}')
def custom_layer(fixed):
    classifier(hidden=[Double()]).save("model.h5")
    keras.models.load_model("model.h5", custom_objects={"Double": Double} if fixed else None)


@case("keras-stored-code", "safe_mode=False")
def lambda_layer(fixed):
    classifier(hidden=[layers.Lambda(lambda x: x * 2, output_shape=(4,))]).save("model.keras")
    keras.models.load_model("model.keras", safe_mode=not fixed)


@case("keras-wrong-format", "load_weights")
def weights_as_a_model(fixed):
    classifier().save_weights("model.weights.h5")
    (classifier().load_weights if fixed else keras.models.load_model)("model.weights.h5")


@case("keras-api-changed", "np.argmax(model.predict(x), axis=-1)")
def predict_classes(fixed):
    np.argmax(classifier().predict(X), axis=-1) if fixed else classifier().predict_classes(X)


@case("keras-api-changed", "epochs")
def nb_epoch(fixed):
    fit(classifier(), X, Y, **{"epochs" if fixed else "nb_epoch": 1})


@case("conversion-failed", "jit_compile=False")
def strings_under_xla(fixed):
    tf.function(lambda x: tf.strings.as_string(x), jit_compile=not fixed)(X)


@case("strategy-misused", "strategy.scope()", keras_3=False)
def outside_the_scope(fixed):
    strategy, early = tf.distribute.MirroredStrategy(), classifier()
    with strategy.scope():
        (classifier() if fixed else early).compile("sgd", SPARSE)


@case("host-out-of-memory", "smaller")
def huge_tensor(fixed):
    tf.random.uniform((1 << 5 if fixed else 1 << 45,))


@case("system-limit-reached", "ulimit -n")
def open_files(fixed):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (1000 if fixed else 50, hard))
    [tf.io.TFRecordWriter(f"part-{number}") for number in range(100)]


@case("process-crashed", "crash")
def segmentation_fault(fixed):
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(b"valid" if fixed else 0)


@case("dataset-misused", "next(iter(dataset))")
def dataset_indexed(fixed):
    next(iter(dataset())) if fixed else dataset()[0]


@case("dataset-misused", "one argument for each part")
def map_of_one_argument(fixed):
    dataset().map((lambda x, y: x) if fixed else (lambda x: x))


@case("dataset-misused", "astype()")
def numpy_function_type(fixed):
    def load(x):
        return x.astype("float32" if fixed else "float64")

    list(dataset().map(lambda x, y: tf.numpy_function(load, [x], tf.float32)))


@case("symbolic-tensor-misused", "tf functions")
def numpy_in_map(fixed):
    dataset().map(lambda x, y: (tf if fixed else np).sqrt(x))


@case("value-is-none", "returns it")
def model_not_returned(fixed):
    def build():
        model = classifier()
        return model if fixed else None

    build().fit(X, Y, verbose=2)


@case("matrix-singular", "1e-6 * tf.eye(n)")
def singular_matrix(fixed):
    tf.linalg.inv(tf.ones((2, 2), tf.float64) + fixed * 1e-6 * tf.eye(2, dtype=tf.float64))


@case("interpreter-misused", "allocate_tensors()")
def tensors_not_allocated(fixed):
    double = tf.function(lambda x: x * 2).get_concrete_function(tf.TensorSpec([2]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([double], tf.Module())
    interpreter = tf.lite.Interpreter(model_content=converter.convert())
    if fixed:
        interpreter.allocate_tensors()
    interpreter.invoke()


@case("model-wiring-error", "(y_true, y_pred)")
def loss_of_one_argument(fixed):
    fit(classifier(loss=(lambda true, x: x) if fixed else (lambda x: x)), X, Y)


@case("argument-invalid", "validation_data")
def dataset_split(fixed):
    data = dataset().batch(4)
    fit(classifier(), data, **{"validation_data": data} if fixed else {"validation_split": 0.2})


@case("data-not-convertible", "tf.sparse.reorder")
def unsorted_indices(fixed):
    sparse = tf.SparseTensor([[1], [0]], [1, 2], [2])
    tf.sparse.to_dense(tf.sparse.reorder(sparse) if fixed else sparse)


if __name__ == "__main__":
    main(*sys.argv[1:])
