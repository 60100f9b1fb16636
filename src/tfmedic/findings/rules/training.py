"""Rules about training that goes badly."""

from tfmedic.findings.rule import Rule

USE_CLASS_LABELS = (
    "binary_crossentropy needs labels of 0 or 1: divide masks by 255. For more classes, use one "
    "output for each class, softmax, and sparse_categorical_crossentropy.",
)

STOP_GROWTH = (
    "Do not build models, ops or tf.functions inside the loop; call keras.backend.clear_session() "
    "between models. To see whether RAM runs low, or another process shares the card:",
    "$ tfmedic doctor --pid PID",
)

STOP_LEAK = (
    "In a loop, call model(x) or predict_on_batch instead of predict(). Do not build models, ops "
    "or tf.functions there; call keras.backend.clear_session() and gc.collect() between models. "
    "Keep numbers, not tensors, in lists. cache() and shuffle() grow only until they are full. If "
    "it still grows, upgrade TensorFlow, or load tcmalloc with LD_PRELOAD.",
)

SPEED_UP = (
    "If that is slower than you expect, the program may run on the CPU, or the GPU may wait for "
    "its data. Read from a local disk, prepare batches in parallel with prefetch(), and check that "
    "steps_per_epoch counts batches, not samples. To see which it is, while it trains:",
    "$ tfmedic doctor --pid PID",
)

CALM_DOWN = (
    "Lower the learning rate, or let it decay, and set clipnorm=1.0. Check that the labels run "
    "from 0 to one less than the number of outputs, that the inputs are scaled, and that the loss "
    "takes no log(0). If it does not happen on the CPU, update CUDA, cuDNN and TensorFlow.",
)

SCALE_MASKS = ("Divide the masks by 255, so that they hold only 0 and 1.",)

SCALE_TARGETS = (
    "Scale the inputs and the targets to about 0 to 1, and give the last layer no activation. "
    "Then try a higher learning rate.",
)

USE_SIGMOID = (
    "With one output, softmax and categorical_crossentropy always give this. Use sigmoid and "
    "binary_crossentropy, or one output for each class. Check that the labels are not all 0.",
)

CHECK_CLASSES = (
    "Count the predictions and the labels of each class. If one class is far larger, use "
    "class_weight. With one output, use sigmoid and not softmax. Scale the inputs, shuffle the "
    "data, and try a lower learning rate, such as 0.0001. If the loss does not change at all, "
    "check that the rate is not 0, and that the layers are trainable.",
)

CHECK_SPLIT = (
    "Shuffle before you split: validation_split takes the last samples. Prepare both parts in the "
    "same way, with the same order of classes. Call a pretrained base with training=False, as "
    "BatchNormalization acts differently in training. If training does not improve either, lower "
    "the learning rate, and check the last layer.",
)

CHECK_LABELS = (
    "Count the labels of each class: they may all be the same, as when masks do not hold class "
    "numbers. Check that no input gives the label away. For masks, measure IoU, not accuracy.",
)

UNFREEZE = (
    "Print the learning rate: a schedule may have made it 0. Check that the layers are trainable, "
    "and that the last layer fits the loss (no relu there, and no softmax on one unit). If the "
    "outputs are all the same, scale the inputs, and lower the learning rate.",
)

PLATEAU = (
    "If the results are good enough, do nothing: the model has converged. Otherwise change the "
    "learning rate (and check that its decay has not made it 0), scale the inputs, check the "
    "labels and the last layer, and try pretrained weights, a larger model or more data.",
)

LOSS_NOT_FINITE = Rule(
    "loss-not-finite",
    "the loss has become NaN or infinite, or is growing fast",
    "Once the loss is NaN, the weights become NaN too, and the rest of the run is wasted. The "
    "usual causes are bad labels or inputs, a learning rate that is too high, and log(0) or a "
    "division by zero.",
    (
        "Check the data for NaN, that labels run from 0 to one less than the number of outputs, "
        "and that ids are below the Embedding's input_dim. Lower the learning rate, or set "
        "clipnorm=1.0. To find the first op that gives NaN, call "
        "tf.debugging.enable_check_numerics().",
    ),
)

LOSS_NOT_DECREASING = Rule(
    "loss-not-decreasing",
    "the model is not learning",
    "The loss does not fall. Usually the last layer, the loss and the labels do not match, the "
    "inputs are not scaled, or the learning rate is far too high or too low.",
    (
        "Check the last layer: softmax on one unit always gives 1, and from_logits must match it. "
        "Scale the inputs, and try a learning rate of 0.0001 (0.00002 for a pretrained "
        "transformer). Check that each label belongs to its input, and that the model can learn "
        "one batch. If it learns on the CPU, CUDA is too old for the card.",
    ),
)

VALIDATION_WORSE = Rule(
    "validation-worse",
    "the model does much worse on the validation data than in training",
    "Either it learns the training samples by heart (overfitting), or the validation data differs "
    "from them: in its classes, in how it is prepared, or in how BatchNormalization treats it.",
    (
        "Stop at the best epoch (EarlyStopping). Use more data, augmentation, dropout, a smaller "
        "model or a lower learning rate. If the gap is there from the start, shuffle before you "
        "split, prepare both parts in the same way, and call a pretrained base with "
        "training=False.",
    ),
    follows=("loss-not-finite",),
)

METRIC_MISLEADING = Rule(
    "metric-misleading",
    "a metric does not measure what it seems to",
    "Accuracy counts exact matches, so it is near 0 for a regression. A score is also wrong when "
    "the predictions and the labels are in different orders or forms.",
    (
        "For a regression, use mean_absolute_error, scale the inputs and the targets, and give the "
        "last layer no activation. For classes, check that the loss, the metric "
        "and the form of the labels go together, and pass the string `accuracy`, not Accuracy().",
    ),
)

TRAINING_SLOW = Rule(
    "training-slow",
    "something makes the program much slower than it could be",
    "TensorFlow continues, but it spends its time on other work than the model's arithmetic.",
    (
        "To see whether the GPU waits for the CPU, run this while it trains:",
        "$ tfmedic doctor --pid PID",
    ),
)

INPUT_RAN_OUT = Rule(
    "input-ran-out",
    "the dataset ended before the training did",
    "A dataset or a generator gave fewer batches than steps_per_epoch or the loop asked for. An "
    "input queue also ends at once when its files are missing or cannot be read.",
    (
        "Leave out steps_per_epoch and validation_steps, or set them to samples // batch_size, "
        "or call repeat() on the dataset; a generator needs `while True`. If it ends at the first "
        "step, check the paths of the data, and take one batch yourself to see its own error.",
    ),
    follows=("file-not-found", "data-file-unreadable", "shape-mismatch"),
)

NO_GRADIENTS = Rule(
    "no-gradients",
    "the loss is not connected to the variables",
    "Gradients flow only through TensorFlow ops on floats. They stop at NumPy, argmax, round and "
    "casts to integers. fit() also has none if it gets no labels or no loss.",
    (
        "Pass both inputs and labels to fit(). Compute the model's output and the loss inside "
        "the GradientTape, with tf functions that have a gradient.",
    ),
)

METRIC_NAME_UNKNOWN = Rule(
    "metric-name-unknown",
    "the program asks for a metric by a name that Keras does not use",
    "A metric has the name that was given to compile(). From Keras 2.3, `accuracy` is no longer "
    "shortened to `acc`. Names that start with val_ exist only with validation data.",
    (
        "Use a name from history.history.keys(), such as val_accuracy instead of val_acc, and "
        "pass validation data to fit().",
    ),
)

MATRIX_SINGULAR = Rule(
    "matrix-singular",
    "a matrix cannot be inverted or decomposed",
    "Its rows depend on each other, or it holds NaN. Rounding in float32 is often enough for that.",
    (
        "Add a small number to its diagonal, as in m + 1e-6 * tf.eye(n), and use float64. Scale "
        "the inputs, remove repeated samples, and check for NaN.",
    ),
)
