"""Mistakes in reading data files, and in saving, loading and converting. See log_cases.py."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from log_cases import SPARSE, X, Y, case, classifier, keras, layers, main

PIXELS = np.zeros((8, 8, 3), "uint8")
WEIGHTS = "model.weights.h5"


def write_image(path, pixels=PIXELS):
    tf.io.write_file(path, tf.io.encode_png(pixels))


def serve(function, *shape):
    module = tf.Module()
    module.run = tf.function(function, input_signature=[tf.TensorSpec(shape)])
    return module


def converter(function=tf.sin):
    module = serve(function, 1, 4)
    return tf.lite.TFLiteConverter.from_concrete_functions(
        [module.run.get_concrete_function()], module
    )


def run_lite(sample):
    interpreter = tf.lite.Interpreter(model_content=converter().convert())
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], sample)
    interpreter.invoke()


@case("data-empty", "Convert others")
def scans_in_another_format(fixed):
    write_image("scans/healthy/1.png" if fixed else "scans/healthy/1.tif")
    keras.utils.image_dataset_from_directory("scans")


@case("dataset-misused", "Read class_names before")
def classes_after_prefetch(fixed):
    write_image("photos/cats/1.png")
    data = keras.utils.image_dataset_from_directory("photos")
    print((data if fixed else data.prefetch(1)).class_names)


@case("data-file-unreadable", "Delete that folder", keras_3=False)
def hidden_folder(fixed):
    write_image("photos/cats/1.png")
    if not fixed:
        os.mkdir("photos/.ipynb_checkpoints")
    print(
        keras.preprocessing.image.ImageDataGenerator().flow_from_directory("photos").class_indices
    )


@case("data-not-convertible", "exactly two classes")
def three_classes_as_binary(fixed):
    for name in ["cats", "dogs", "eels"][: 3 - fixed]:
        write_image(f"photos/{name}/1.png")
    keras.utils.image_dataset_from_directory("photos", label_mode="binary")


@case("samples-differ", "one number of channels")
def one_grey_file(fixed):
    write_image("1.png")
    write_image("2.png", PIXELS[..., :1])
    files = tf.data.Dataset.list_files("*.png", shuffle=False).map(tf.io.read_file)
    list(files.map(lambda data: tf.io.decode_png(data, channels=3 * fixed)).batch(2))


@case("shape-unknown", "expand_animations=False")
def any_format_resized(fixed):
    def load(data):
        image = tf.io.decode_image(data, expand_animations=not fixed)
        return tf.image.resize(image, (4, 4))

    list(tf.data.Dataset.from_tensors(tf.io.encode_png(PIXELS)).map(load))


@case("data-file-unreadable", "tf.io.decode_raw")
def pixels_read_as_a_picture(fixed):
    stored = PIXELS.tobytes()
    tf.io.decode_raw(stored, tf.uint8) if fixed else tf.io.decode_image(stored)


@case("data-file-unreadable", "the type that the bytes were written with")
def bytes_read_as_floats(fixed):
    kind = tf.uint8 if fixed else tf.float32
    tf.io.decode_raw(PIXELS[:3, :3].tobytes(), kind)


@case("data-file-unreadable", "perhaps none")
def plain_records_unzipped(fixed):
    with tf.io.TFRecordWriter("data.tfrecord") as writer:
        writer.write(b"record")
    list(tf.data.TFRecordDataset("data.tfrecord", compression_type=None if fixed else "GZIP"))


@case("data-file-unreadable", "Skip the header")
def header_row(fixed):
    Path("table.csv").write_text("age,price\n1,2\n")
    lines = tf.data.TextLineDataset("table.csv").skip(int(fixed))
    list(lines.map(lambda line: tf.io.decode_csv(line, [0.0, 0.0])))


@case("data-file-unreadable", "Remove repeated")
def word_listed_twice(fixed):
    Path("words.txt").write_text("a\nb\n" if fixed else "a\nb\na\n")
    index = tf.lookup.TextFileIndex
    words = tf.lookup.TextFileInitializer(
        "words.txt", tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    tf.lookup.StaticHashTable(words, -1)


@case("add-on-mismatch", "allow_pickle=True")
def objects_in_a_numpy_file(fixed):
    np.save("data.npy", np.array([[1], [2, 3]], dtype=object))
    options = {"allow_pickle": True} if fixed else {}
    np.load("data.npy", **options)


@case("file-not-accessible", "the files themselves")
def folder_of_records(fixed):
    os.mkdir("records")
    tf.io.TFRecordWriter("records/1.tfrecord").close()
    paths = tf.io.gfile.glob("records/*") if fixed else "records"
    list(tf.data.TFRecordDataset(paths))


@case("file-not-found", "Create an output folder")
def saved_into_no_folder(fixed):
    if fixed:
        os.makedirs("runs", exist_ok=True)
    classifier().save("runs/model.keras")


@case("model-file-unreadable", "Check the path", keras_3=True)
@case("checkpoint-bad-path", "Check that the path exists", keras_3=False)
def model_not_there(fixed):
    classifier().save("model.keras")
    keras.models.load_model("model.keras" if fixed else "models/model.keras")


@case("file-not-accessible", "Close the file")
def file_still_open(fixed):
    import h5py

    classifier().save("model.h5")
    file = h5py.File("model.h5")
    if fixed:
        file.close()
    classifier().save("model.h5")


def load_cut_short(path, fixed):
    classifier().save(path)
    if not fixed:
        os.truncate(path, os.path.getsize(path) // 2)
    keras.models.load_model(path)


@case("checkpoint-bad-path", "again")
def half_an_hdf5_file(fixed):
    load_cut_short("model.h5", fixed)


@case("model-file-unreadable", "again")
def half_a_keras_file(fixed):
    load_cut_short("model.keras", fixed)


@case("checkpoint-shape-mismatch", "skip_mismatch=True")
def weights_for_other_classes(fixed):
    classifier(3).save_weights(WEIGHTS)
    options = {"skip_mismatch": True} if fixed else {}
    classifier(5).load_weights(WEIGHTS, **options)


@case("checkpoint-shape-mismatch", "Build the model with the same")
def weights_of_fewer_layers(fixed):
    classifier().save("model.h5")
    classifier(hidden=[] if fixed else [layers.Dense(4)]).load_weights("model.h5")


@case("checkpoint-shape-mismatch", "get_weights()")
def kernel_without_its_bias(fixed):
    layer = classifier().layers[0]
    weights = [np.ones((4, 3)), np.ones(3)]
    layer.set_weights(weights if fixed else weights[:1])


@case("checkpoint-bad-path", "train first", keras_3=False)
def no_latest_checkpoint(fixed):
    if fixed:
        classifier().save_weights("runs/ckpt")
    classifier().load_weights(tf.train.latest_checkpoint("runs"))


@case("keras3-incompatible", ".weights.h5", keras_3=True)
def weights_under_an_old_name(fixed):
    path = WEIGHTS if fixed else "model.ckpt"
    keras.callbacks.ModelCheckpoint(path, save_weights_only=True)


@case("keras3-incompatible", "model.export(", keras_3=True)
def saved_as_a_folder(fixed):
    model = classifier()
    (model.export if fixed else model.save)("saved")


@case("keras-custom-object", "compile=False")
def own_loss_loaded(fixed):
    def dice(true, predicted):
        return 1 - true * predicted

    classifier(loss=dice).save("model.keras")
    options = {"compile": False} if fixed else {}
    keras.models.load_model("model.keras", **options)


@case("keras-custom-object", "Save the model as .keras", keras_3=True)
def arithmetic_in_hdf5(fixed):
    inputs, path = keras.Input((4,)), "model.keras" if fixed else "model.h5"
    keras.Model(inputs, layers.Dense(1)(inputs / 255)).save(path)
    keras.models.load_model(path)


@case("keras-stored-code", "inside the Lambda's function", keras_3=True)
def module_lost_by_a_function(fixed):
    function = (lambda x: __import__("tensorflow").abs(x)) if fixed else (lambda x: tf.abs(x))
    classifier(hidden=[layers.Lambda(function, output_shape=(4,))]).save("model.keras")
    keras.config.enable_unsafe_deserialization()
    keras.models.load_model("model.keras").predict(X)


@case("model-not-saveable", "get_config()")
def tensor_as_an_argument(fixed):
    class Shift(layers.Layer):
        def __init__(self, offset):
            super().__init__()
            self.offset = offset

        def call(self, x):
            return x + self.offset

    if fixed:
        Shift.get_config = lambda self: {"offset": float(self.offset)}
    classifier(hidden=[Shift(tf.Variable(1.0))]).save("model.keras")


@case("model-not-saveable", "**kwargs")
def constructor_without_keywords(fixed):
    class Strict(layers.Layer):
        def __init__(self):
            super().__init__()

        def get_config(self):
            return super().get_config()

        def call(self, x):
            return x

    if fixed:
        Strict.__init__ = lambda self, **kwargs: layers.Layer.__init__(self, **kwargs)
    classifier(hidden=[Strict()]).save("model.keras")
    keras.models.load_model("model.keras", custom_objects={"Strict": Strict})


@case("model-not-saveable", "an attribute of the object")
def variable_outside_the_module(fixed):
    weight = tf.Variable(2.0)
    module = serve(lambda x: x * weight, 4)
    if fixed:
        module.weight = weight
    tf.saved_model.save(module, "saved")


@case("keras-compile-settings", "compile() again", keras_3=True)
def training_resumed(fixed):
    model = classifier()
    model.compile("adam", SPARSE)
    model.fit(X, Y)
    model.save("model.h5")
    model = keras.models.load_model("model.h5")
    if fixed:
        model.compile("adam", SPARSE)
    model.fit(X, Y)


@case("python-mistake", "Keep what fit() returns")
def curves_of_a_loaded_model(fixed):
    model = classifier()
    history = model.fit(X, Y)
    model.save("model.keras")
    model = keras.models.load_model("model.keras")
    print(history.history if fixed else model.history.history)


@case("keras-wrong-format", 'signatures["serving_default"]')
def predict_on_a_saved_model(fixed):
    tf.saved_model.save(serve(tf.sin, None, 4), "saved")
    model = tf.saved_model.load("saved")
    model.signatures["serving_default"](tf.constant(X)) if fixed else model.predict(X)


@case("invalid-op-name", "signatures=")
def no_such_signature(fixed):
    module = serve(tf.sin, None, 4)
    tf.saved_model.save(module, "saved", signatures={"score": module.run} if fixed else None)
    tf.saved_model.load("saved").signatures["score"]


@case("dtype-mismatch", "tf.cast")
def doubles_for_a_signature(fixed):
    tf.saved_model.save(serve(lambda x: x * 2, None, 4), "saved")
    model = tf.saved_model.load("saved")
    sample = tf.constant(np.ones((1, 4)))
    model.signatures["serving_default"](x=tf.cast(sample, tf.float32) if fixed else sample)


@case("model-file-unreadable", "import_graph_def")
def frozen_graph_renamed(fixed):
    graph = serve(tf.sin, 4).run.get_concrete_function().graph.as_graph_def()
    shutil.move(tf.io.write_graph(graph, "saved", "frozen.pb", False), "saved/saved_model.pb")
    if fixed:
        graph = tf.compat.v1.GraphDef.FromString(Path("saved/saved_model.pb").read_bytes())
        with tf.Graph().as_default():
            tf.graph_util.import_graph_def(graph)
    else:
        tf.saved_model.load("saved")


@case("input-shape-mismatch", "a batch axis of 1")
def whole_batch_for_lite(fixed):
    run_lite(X[:1] if fixed else X)


@case("dtype-mismatch", 'astype("float32")')
def doubles_for_lite(fixed):
    sample = np.ones((1, 4))
    run_lite(sample.astype("float32") if fixed else sample)


@case("conversion-failed", "SELECT_TF_OPS")
def op_that_lite_lacks(fixed):
    lite = converter(lambda x: tf.linalg.inv(tf.reshape(x, (2, 2))))
    if fixed:
        lite.target_spec.supported_ops = [
            tf.lite.OpsSet.TFLITE_BUILTINS,
            tf.lite.OpsSet.SELECT_TF_OPS,
        ]
    lite.convert()


@case("conversion-failed", "representative_dataset")
def integers_without_samples(fixed):
    lite = converter(tf.tanh)
    lite.optimizations = [tf.lite.Optimize.DEFAULT]
    lite.inference_input_type = tf.int8
    if fixed:
        lite.representative_dataset = lambda: ([row[None]] for row in X)
    lite.convert()


if __name__ == "__main__":
    main(*sys.argv[1:])
