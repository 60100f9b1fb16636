"""Mistakes in building, compiling and training a model. See log_cases.py."""

import sys

import numpy as np
import tensorflow as tf
from log_cases import SPARSE, X, Y, case, classifier, keras, layers, main


def descend(model, optimizer):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(X) ** 2)
    weights = model.trainable_variables
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))


@case("model-wiring-error", "Dense(8)(x)")
def layer_not_called(fixed):
    inputs = keras.Input((4,))
    hidden = layers.Dense(8)(inputs) if fixed else layers.Dense(8)
    layers.Dense(1)(hidden)


@case("model-wiring-error", "Call each layer once")
def tensor_called(fixed):
    inputs = keras.Input((4,))
    hidden = layers.Dense(8) if fixed else layers.Dense(8)(inputs)
    hidden(inputs)


@case("model-wiring-error", "brackets")
def layer_class_added(fixed):
    flatten = layers.Flatten() if fixed else layers.Flatten
    keras.Sequential().add(flatten)


@case("model-wiring-error", "make a new Model")
def head_added_to_a_base(fixed):
    inputs = keras.Input((4,))
    base = keras.Model(inputs, layers.Dense(8)(inputs))
    if fixed:
        keras.Model(base.input, layers.Dense(3)(base.output))
    else:
        base.add(layers.Dense(3))


@case("model-wiring-error", "Unpack them")
def states_passed_on(fixed):
    encoded = layers.LSTM(2, return_state=True)(keras.Input((5, 4)))
    layers.Dense(1)(encoded[0] if fixed else encoded)


@case("model-wiring-error", "call(self, inputs)")
def forward_in_place_of_call(fixed):
    class Net(keras.Model):
        def forward(self, inputs):
            return inputs

    if fixed:
        Net.call = Net.forward
    Net()(X)


@case("model-wiring-error", "Start __init__ with super().__init__(")
def base_class_not_started(fixed):
    class Net(keras.Model):
        def __init__(self):
            if fixed:
                super().__init__()
            self.dense = layers.Dense(1)

        def call(self, inputs):
            return self.dense(inputs)

    Net()(X)


@case("model-wiring-error", "another name")
def reserved_attribute(fixed):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            if fixed:
                self.blocks = [layers.Dense(1)]
            else:
                self.layers = [layers.Dense(1)]

    Net()


@case("model-wiring-error", "its own name")
def two_layers_of_one_name(fixed):
    inputs = keras.Input((4,))
    hidden = layers.Dense(2, name="head")(inputs)
    keras.Model(inputs, layers.Dense(2, name="tail" if fixed else "head")(hidden))


@case("model-wiring-error", "model.summary()")
def layer_of_another_name(fixed):
    model = classifier(hidden=[layers.Dense(2, name="features")])
    model.get_layer("features" if fixed else "conv5_block3_out")


@case("model-wiring-error", "one list", keras_3=True)
@case("model-wiring-error", "Concatenate()([a, b])", keras_3=False)
def branches_as_two_arguments(fixed):
    left, right = keras.Input((4,)), keras.Input((4,))
    branches = [[left, right]] if fixed else [left, right]
    layers.Concatenate()(*branches)


@case("model-wiring-error", "TimeDistributed(Dense(8))(x)")
def wrapper_round_a_tensor(fixed):
    inputs = keras.Input((5, 4))
    inner = layers.Dense(8) if fixed else layers.Dense(8)(inputs)
    layers.TimeDistributed(inner)(inputs)


@case("model-wiring-error", "creates the variable in build()", keras_3=False)
def weight_made_in_a_function(fixed):
    class Scale(layers.Layer):
        def build(self, shape):
            self.factor = self.add_weight(name="factor", shape=())

        def call(self, x):
            return x * self.factor

    scale = Scale() if fixed else layers.Lambda(lambda x: x * tf.Variable(1.0))
    scale(keras.Input((4,)))


@case("model-wiring-error", "remove mask_zero=True", keras_3=True)
def mask_dropped(fixed):
    hidden = [layers.Embedding(9, 2, mask_zero=not fixed), layers.Conv1D(2, 2), layers.Flatten()]
    classifier(hidden=hidden)


@case("shape-mismatch", "an image size that 32 divides")
def skip_connection(fixed):
    inputs = keras.Input((32, 32, 1) if fixed else (25, 25, 1))
    restored = layers.UpSampling2D()(layers.MaxPooling2D()(inputs))
    layers.Concatenate()([inputs, restored])


@case("shape-mismatch", "same number of filters")
def residual_of_other_width(fixed):
    inputs = keras.Input((8, 8, 3))
    layers.Add()([inputs, layers.Conv2D(3 if fixed else 16, 1)(inputs)])


@case("shape-mismatch", "Write -1")
def reshape_to_another_size(fixed):
    layers.Reshape((7, 7, -1 if fixed else 4))(keras.Input((98,)))


@case("shape-unknown", "global pooling")
def any_size_made_flat(fixed):
    pool = layers.GlobalAveragePooling2D() if fixed else layers.Flatten()
    classifier(shape=(None, None, 3), hidden=[pool]).predict(np.ones((1, 8, 8, 3)))


@case("shape-unknown", "tf.shape(x)")
def noise_of_the_batch_size(fixed):
    class Sampling(layers.Layer):
        def call(self, mean):
            batch = tf.shape(mean)[0] if fixed else mean.shape[0]
            return mean + tf.random.normal((batch, 4))

    Sampling()(keras.Input((4,)))


@case("argument-invalid", "x.shape[1:]")
def shape_inside_a_shape(fixed):
    shape = X.shape[1:] if fixed else (X.shape[1:], 1)
    layers.Dense(1)(keras.Input(shape))


@case("argument-invalid", "whole number", keras_3=True)
def half_as_many_units(fixed):
    units = 9 // 2 if fixed else 9 / 2
    layers.Conv2D(units, 3)(keras.Input((8, 8, 1)))


@case("argument-invalid", "spelling")
def misspelt_argument(fixed):
    options = {"activation" if fixed else "activaton": "relu"}
    layers.Dense(1, **options)


@case("argument-invalid", "spelling")
def misspelt_loss(fixed):
    classifier(loss=SPARSE if fixed else "sparse_categorical_cross_entropy").fit(X, Y)


@case("argument-invalid", "spelling")
def misspelt_activation(fixed):
    layers.Dense(1, activation="relu" if fixed else "rleu")


@case("argument-invalid", "an object, not its class", keras_3=False)
def optimizer_class(fixed):
    optimizer = keras.optimizers.Adam() if fixed else keras.optimizers.Adam
    classifier().compile(optimizer, SPARSE)


@case("argument-invalid", "brackets", keras_3=False)
def loss_class(fixed):
    loss = keras.losses.MeanSquaredError() if fixed else keras.losses.MeanSquaredError
    classifier(4, loss).fit(X, X)


@case("argument-invalid", "brackets")
def callback_class(fixed):
    stop = keras.callbacks.TerminateOnNaN() if fixed else keras.callbacks.TerminateOnNaN
    classifier().fit(X, Y, callbacks=[stop])


@case("argument-invalid", "Resize the images")
def small_images_for_a_base(fixed):
    shape = (32, 32, 3) if fixed else (28, 28, 3)
    keras.applications.VGG16(include_top=False, weights=None, input_shape=shape)


@case("argument-invalid", "batch_shape")
def memory_without_a_batch_size(fixed):
    inputs = keras.Input(batch_shape=(4, 5, 1)) if fixed else keras.Input((5, 1))
    layers.LSTM(2, stateful=True)(inputs)


@case("no-gradients", "Pass a loss to compile()")
def compiled_without_a_loss(fixed):
    classifier(loss=SPARSE if fixed else None).fit(X, Y)


@case("no-gradients", "tf functions that have a gradient")
def rounding_in_a_loss(fixed):
    def distance(true, predicted):
        chosen = predicted[:, 0] if fixed else tf.cast(tf.argmax(predicted, 1), tf.float32)
        return tf.abs(chosen - tf.cast(true, tf.float32))

    classifier(loss=distance).fit(X, Y)


@case("no-gradients", "tf.convert_to_tensor")
def array_watched(fixed):
    image = tf.convert_to_tensor(X) if fixed else X
    with tf.GradientTape() as tape:
        tape.watch(image)


@case("no-gradients", "persistent=True")
def tape_used_twice(fixed):
    weight = tf.Variable(1.0)
    with tf.GradientTape(persistent=fixed) as tape:
        first, second = weight * 2, weight * 3
    tape.gradient(first, weight)
    tape.gradient(second, weight)


@case("no-gradients", "trainable=True", keras_3=True)
def everything_frozen(fixed):
    model = classifier()
    model.trainable = fixed
    model.fit(X, Y)


@case("variable-created-twice", "its own optimizer")
def one_optimizer_for_two_models(fixed):
    optimizer = keras.optimizers.Adam()
    descend(classifier(), optimizer)
    descend(classifier(), keras.optimizers.Adam() if fixed else optimizer)


@case("variable-created-twice", "__init__")
def layer_made_in_call(fixed):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(1) if fixed else None

        def call(self, inputs):
            return (self.dense or layers.Dense(1))(inputs)

    model = Net()
    model.compile("sgd", "mse")
    model.fit(X, Y)


@case("model-not-built", "keras.Input", keras_3=True)
def summary_without_an_input(fixed):
    keras.Sequential([*[keras.Input((4,))] * fixed, layers.Dense(3)]).summary()


@case("model-not-built", "keras.Input")
def output_of_a_new_model(fixed):
    model = keras.Sequential([*[keras.Input((4,))] * fixed, layers.Dense(3)])
    keras.Model(model.inputs, model.layers[0].output)


@case("model-not-built", "optimizer.build(")
def optimizer_state_set_early(fixed):
    model, old, new = classifier(), keras.optimizers.Adam(), keras.optimizers.Adam()
    descend(model, old)
    if fixed:
        new.build(model.trainable_variables)
    new.set_weights([each.numpy() for each in old.variables])


@case("python-mistake", 'history.history["loss"]')
def curves_indexed(fixed):
    history = classifier().fit(X, Y)
    print((history.history if fixed else history)["loss"])


@case("python-mistake", "add the metrics")
def score_unpacked(fixed):
    loss, accuracy = classifier(metrics=["accuracy"] * fixed).evaluate(X, Y)
    print(loss, accuracy)


@case("python-mistake", "Remove the call")
def prediction_converted_again(fixed):
    scores = classifier().predict(X)
    print(scores if fixed else scores.numpy())


@case("keras3-incompatible", "learning_rate instead of lr", keras_3=True)
def short_name_for_the_rate(fixed):
    keras.optimizers.Adam(**{"learning_rate" if fixed else "lr": 0.01})


@case("keras-api-changed", "learning_rate instead of lr", keras_3=False)
def short_name_ignored(fixed):
    keras.optimizers.Adam(**{"learning_rate" if fixed else "lr": 0.01})


@case("keras3-incompatible", "keras.ops.mean", keras_3=True)
def old_backend_function(fixed):
    import keras

    (keras.ops if fixed else keras.backend).mean(X)


@case("keras3-incompatible", "self.add_loss()", keras_3=True)
def penalty_on_the_model(fixed):
    class Penalty(layers.Layer):
        def call(self, x):
            self.add_loss(keras.ops.mean(x))
            return x

    inputs = keras.Input((4,))
    code = layers.Dense(2)(inputs)
    model = keras.Model(inputs, Penalty()(code) if fixed else code)
    if not fixed:
        model.add_loss(keras.ops.mean(code))


@case("keras3-incompatible", "keras.ops", keras_3=True)
def tf_function_between_layers(fixed):
    inputs = keras.Input((4,))
    (keras.ops if fixed else tf).expand_dims(inputs, -1)


@case("keras-api-changed", "never from tensorflow.python.keras", keras_3=True)
def private_layers(fixed):
    from tensorflow.python.keras.layers import Dense

    keras.Sequential([keras.Input((4,)), layers.Dense(1) if fixed else Dense(1)])


@case("keras-api-changed", "never from tensorflow.python.keras")
def private_model(fixed):
    from tensorflow.python.keras import Sequential, layers

    model = classifier() if fixed else Sequential([layers.Dense(3)])
    model.compile("sgd", SPARSE)
    model.fit(X, Y)


@case("keras-api-changed", "training=False", keras_3=True)
def phase_as_an_input(fixed):
    import keras

    model = classifier()
    if fixed:
        model(X, training=False)
    else:
        inputs = [model.inputs[0], keras.backend.learning_phase()]
        keras.backend.function(inputs, model.outputs)([X, 0])


if __name__ == "__main__":
    main(*sys.argv[1:])
