"""Mistakes in the arrays, labels and generators that a model is given. See log_cases.py."""

import sys

import numpy as np
import tensorflow as tf
from log_cases import SPARSE, X, Y, case, classifier, dataset, keras, layers, main

GREY = np.random.RandomState(0).rand(16, 12, 12).astype("float32")
COLOUR = np.stack([GREY] * 3, axis=-1)
SENTENCES = [[1, 2, 3], [4, 5], [6], [7, 8]] * 4


def convnet(shape):
    return classifier(shape=shape, hidden=[layers.Conv2D(2, 3), layers.Flatten()])


def text_model():
    return classifier(
        shape=(None,), hidden=[layers.Embedding(9, 2), layers.GlobalAveragePooling1D()]
    )


@case("input-shape-mismatch", "x[..., None]")
def grey_images(fixed):
    convnet((12, 12, 1) if fixed else (12, 12)).predict(GREY[..., None] if fixed else GREY)


@case("input-shape-mismatch", "Load them as grey")
def colour_images_expanded(fixed):
    images = np.expand_dims(GREY if fixed else COLOUR, -1)
    convnet((12, 12, 1)).fit(images, Y)


@case("input-shape-mismatch", "the same image size and channels")
def colour_for_a_grey_model(fixed):
    images = tf.image.rgb_to_grayscale(COLOUR) if fixed else COLOUR
    convnet((12, 12, 1)).predict(images)


@case("input-shape-mismatch", "size that it was built", keras_3=True)
@case("input-shape-mismatch", "Resize the data", keras_3=False)
def other_image_size(fixed):
    images = tf.image.resize(COLOUR, (16, 16)) if fixed else COLOUR
    convnet((16, 16, 3)).fit(images, Y)


@case("input-shape-mismatch", "x[None]")
def one_row(fixed):
    sample = X[0][None] if fixed else X[0]
    classifier().predict(sample)


@case("input-shape-mismatch", "np.stack(x)")
def list_of_images(fixed):
    images = np.stack(list(COLOUR)) if fixed else list(COLOUR)
    convnet((12, 12, 3)).predict(images)


@case("input-shape-mismatch", "(samples, steps, features)")
def table_for_a_recurrent_layer(fixed):
    model = keras.Sequential([layers.LSTM(2), layers.Dense(1)])
    model.predict(X[..., None] if fixed else X)


@case("input-shape-mismatch", "without the number of samples")
def samples_in_the_input_shape(fixed):
    windows = X[..., None]
    classifier(shape=windows.shape[1:] if fixed else windows.shape, hidden=[layers.GRU(2)])


@case("input-shape-mismatch", "exactly once")
def batched_twice(fixed):
    data = dataset(COLOUR).batch(4)
    data = data if fixed else data.batch(2)
    convnet((12, 12, 3)).fit(data)


@case("input-shape-mismatch", "names")
def wrong_key_for_an_input(fixed):
    inputs = {name: keras.Input((4,), name=name) for name in ("user", "item")}
    model = keras.Model(inputs, layers.Add()(list(inputs.values())))
    data = {"user": X, "item" if fixed else "movie": X}
    model.predict(data)


@case("data-empty", "the path")
def nothing_loaded(fixed):
    images = np.array([image for image in COLOUR if fixed])
    convnet((12, 12, 3)).fit(images, Y[: len(images)])


@case("data-empty", "one whole batch")
def no_whole_batch(fixed):
    data = dataset().batch(8 if fixed else 32, drop_remainder=True)
    classifier().fit(data)


@case("data-empty", "Check the path")
def nothing_to_join(fixed):
    np.save("part-1.npy", X)
    paths = tf.io.gfile.glob("*.npy" if fixed else "data/*.npy")
    np.concatenate([np.load(path) for path in paths])


@case("data-not-convertible", "pad_sequences")
def uneven_sentences(fixed):
    ids = keras.utils.pad_sequences(SENTENCES) if fixed else np.array(SENTENCES, dtype=object)
    text_model().fit(ids, Y)


@case("samples-differ", "pad sequences")
def uneven_lists_as_a_dataset(fixed):
    ids = keras.utils.pad_sequences(SENTENCES) if fixed else SENTENCES
    tf.data.Dataset.from_tensor_slices(ids)


@case("data-not-convertible", "np.asarray")
def labels_in_a_list(fixed):
    labels = np.asarray(Y.tolist()) if fixed else Y.tolist()
    classifier().fit(X, labels)


@case("data-not-convertible", "texts_to_sequences")
def words_padded(fixed):
    texts = ["a good film", "a bad one"]
    tokenizer = keras.preprocessing.text.Tokenizer()
    tokenizer.fit_on_texts(texts)
    rows = tokenizer.texts_to_sequences(texts) if fixed else [text.split() for text in texts]
    keras.utils.pad_sequences(rows)


@case("data-not-convertible", "strings only")
def missing_text(fixed):
    texts = ["a good film", "" if fixed else float("nan")]
    keras.preprocessing.text.Tokenizer().fit_on_texts(texts)


@case("data-not-convertible", "Turn them into numbers first")
def names_made_one_hot(fixed):
    names = ["cat", "dog", "cat"]
    labels = np.unique(names, return_inverse=True)[1] if fixed else names
    keras.utils.to_categorical(labels)


@case("data-not-convertible", "numbers")
def array_of_names(fixed):
    labels = Y if fixed else np.array(["cat", "dog", "eel"])[Y]
    classifier().fit(X, labels)


@case("data-not-convertible", "(inputs, labels)", keras_3=True)
def autoencoder_without_targets(fixed):
    data = dataset(X, X) if fixed else tf.data.Dataset.from_tensor_slices(X)
    classifier(4, "mse").fit(data.batch(4))


@case("data-not-convertible", "tuples, not lists", keras_3=True)
def generator_of_lists(fixed):
    def batches():
        while True:
            yield (X, Y) if fixed else [X, Y]

    classifier().fit(batches(), steps_per_epoch=2)


@case("data-not-convertible", "Call the function")
def generator_not_called(fixed):
    def batches():
        while True:
            yield X, Y

    data = batches() if fixed else batches
    classifier().fit(data, steps_per_epoch=2)


@case("data-not-convertible", "without brackets")
def generator_called_too_early(fixed):
    def rows():
        yield from X

    source = rows if fixed else rows()
    list(tf.data.Dataset.from_generator(source, output_signature=tf.TensorSpec([4])))


@case("samples-differ", "Put None in output_signature")
def last_batch_of_a_generator(fixed):
    signature = tf.TensorSpec([None if fixed else 10, 4])
    list(tf.data.Dataset.from_generator(lambda: (X[:10], X[10:]), output_signature=signature))


@case("samples-differ", "len(x) equals len(y)")
def slices_of_two_lengths(fixed):
    labels = Y if fixed else Y[:12]
    tf.data.Dataset.from_tensor_slices((X, labels))


@case("samples-differ", "Resize images")
def images_of_two_sizes(fixed):
    images = [COLOUR[0], COLOUR[1, :8]]
    np.array([tf.image.resize(image, (8, 8)) for image in images] if fixed else images)


@case("samples-differ", "reshapes the batch axis")
def reshape_across_samples(fixed):
    regroup = layers.Lambda(lambda x: tf.reshape(x, (-1, 4 if fixed else 2)))
    classifier(1, "mse", hidden=[regroup]).fit(X, X[:, :1])


@case("argument-invalid", "dict(enumerate(weights))")
def balance_as_an_array(fixed):
    weights = np.array([1.0, 2.0, 3.0])
    weights = dict(enumerate(weights)) if fixed else weights
    classifier().fit(X, Y, class_weight=weights)


@case("argument-invalid", "sample_weight")
def balance_for_two_heads(fixed):
    inputs = keras.Input((4,))
    model = keras.Model(inputs, [layers.Dense(1)(inputs), layers.Dense(1)(inputs)])
    model.compile("sgd", ["mse", "mse"])
    options = {"sample_weight": Y + 1.0} if fixed else {"class_weight": {0: 1, 1: 2, 2: 3}}
    model.fit(X, [Y, Y], **options)


@case("argument-invalid", "(inputs, labels)")
def labels_beside_a_dataset(fixed):
    data = [dataset().batch(4)] if fixed else [tf.data.Dataset.from_tensors(X), Y]
    classifier().fit(*data)


@case("argument-invalid", "np.argmax")
def own_classes_decoded(fixed):
    scores = classifier().predict(X)
    (np.argmax if fixed else keras.applications.resnet50.decode_predictions)(scores)


@case("label-shape-mismatch", "model.output_names")
def labels_under_other_names(fixed):
    inputs = keras.Input((4,))
    heads = {name: layers.Dense(1, name=name)(inputs) for name in ("age", "price")}
    model = keras.Model(inputs, heads)
    model.compile("sgd", {"age": "mse", "price": "mse"})
    labels = {"age": Y, "price" if fixed else "cost": Y}
    model.fit(X, labels)


@case("label-shape-mismatch", "return_sequences=False")
def one_label_for_a_sequence(fixed):
    model = classifier(shape=(12, 12), hidden=[layers.LSTM(2, return_sequences=not fixed)])
    model.fit(GREY, Y)


@case("label-shape-mismatch", "exactly the input's shape")
def decoder_too_small(fixed):
    padding = "same" if fixed else "valid"
    autoencoder = keras.Sequential([keras.Input((12, 12, 3)), layers.Conv2D(3, 3, padding=padding)])
    autoencoder.compile("sgd", "mse")
    autoencoder.fit(COLOUR, COLOUR)


@case("label-shape-mismatch", "2 units")
def one_hot_for_one_unit(fixed):
    model = classifier(2 if fixed else 1, "binary_crossentropy")
    model.fit(X, np.eye(2)[Y % 2])


@case("label-shape-mismatch", "one-hot")
def precision_of_class_numbers(fixed):
    loss, labels = ("categorical_crossentropy", np.eye(3)[Y]) if fixed else (SPARSE, Y)
    classifier(loss=loss, metrics=[keras.metrics.Precision()]).fit(X, labels)


@case("label-shape-mismatch", "one-hot")
def recall_with_a_smaller_last_batch(fixed):
    loss, labels = ("categorical_crossentropy", np.eye(3)[Y]) if fixed else (SPARSE, Y)
    classifier(loss=loss, metrics=[keras.metrics.Recall()]).fit(X, labels, batch_size=5)


@case("index-out-of-range", "largest id plus 1")
def too_few_one_hot_columns(fixed):
    keras.utils.to_categorical(Y + 1, num_classes=4 if fixed else 3)


@case("index-out-of-range", "one more unit")
def no_room_for_the_blank(fixed):
    scores = tf.zeros((8, 1, 4 if fixed else 3))
    tf.compat.v1.nn.ctc_loss(tf.sparse.from_dense([[2, 1]]), scores, [8])


@case("loss-not-finite", "Check the data for NaN")
def missing_values(fixed):
    table = np.where(X > 0.9, np.nan, X)
    classifier().fit(np.nan_to_num(table) if fixed else table, Y, epochs=2)


@case("loss-not-finite", "Check the input for NaN")
def missing_values_predicted(fixed):
    row = np.array([[1.0, np.nan, 2.0, 3.0]])
    print(classifier().predict(np.nan_to_num(row) if fixed else row))


@case("metric-name-unknown", "Pass validation data")
def curve_without_validation(fixed):
    history = classifier().fit(X, Y, validation_data=(X, Y) if fixed else None)
    print(history.history["val_loss"])


@case("metric-name-unknown", "validation data to fit()")
def early_stop_without_validation(fixed):
    callbacks = [keras.callbacks.EarlyStopping()]
    classifier().fit(X, Y, validation_split=0.25 * fixed, callbacks=callbacks)


@case("input-ran-out", "while True")
def generator_of_one_epoch(fixed):
    def batches():
        yield X, Y
        while fixed:
            yield X, Y

    classifier().fit(batches(), steps_per_epoch=1, epochs=3)


@case("dataset-misused", "flat_map(lambda w: w.batch(size))")
def nested_series(fixed):
    series = tf.data.Dataset.range(9).window(3)
    series = series.flat_map(lambda w: w.batch(3)) if fixed else series
    series.map(lambda steps: (steps[:-1], steps[-1]))


@case("dataset-misused", "assert_cardinality")
def length_after_a_filter(fixed):
    data = dataset().filter(lambda x, y: y > 0)
    len(data.apply(tf.data.experimental.assert_cardinality(10)) if fixed else data)


@case("dataset-misused", "one entry for each sample")
def slices_of_one_path(fixed):
    paths = ["photo.jpg"] if fixed else "photo.jpg"
    tf.data.Dataset.from_tensor_slices(paths)


@case("dataset-misused", "next(iter(dataset))")
def dataset_unpacked(fixed):
    data = dataset().batch(4)
    if fixed:
        images, labels = next(iter(data))
    else:
        images, labels = data
    print(images.shape, labels.shape)


@case("dataset-misused", "Tout")
def one_type_for_two_values(fixed):
    types = [tf.float32, tf.int64] if fixed else [tf.float32]
    list(dataset().map(lambda x, y: tf.numpy_function(lambda *both: both, [x, y], types)))


@case("shape-mismatch", "Raise that limit")
def longer_than_the_padding(fixed):
    ids = tf.range(12)
    tf.pad(ids, [[0, (16 if fixed else 10) - tf.size(ids)]])


@case("shape-mismatch", "multiple of the number of parts")
def uneven_parts(fixed):
    tf.split(X[: 15 if fixed else 16], 3)


@case("shape-mismatch", "not one-hot")
def argmax_of_class_numbers(fixed):
    np.argmax(np.eye(3)[Y] if fixed else Y, axis=1)


@case("shape-mismatch", "take the element")
def scores_in_an_if(fixed):
    scores = classifier().predict(X[:1])
    if (scores[0, 1] if fixed else scores) > 0.5:
        print("dog")


if __name__ == "__main__":
    main(*sys.argv[1:])
