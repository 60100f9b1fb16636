"""Rules about the data that a program gives to its model."""

from tfmedic.findings.rule import Rule

INPUT_SHAPE_MISMATCH = Rule(
    "input-shape-mismatch",
    "the input does not have the shape that the model or the layer expects",
    "The first axis is the batch. A model's input shape leaves it out, but the data must have "
    "it, even for one sample. Conv2D needs (batch, height, width, channels), and LSTM needs "
    "(batch, steps, features).",
    (
        "Print the data's shape and model.summary(), and change one to match the other: "
        "input_shape is x.shape[1:]. Add a missing batch axis with x[None] or dataset.batch(). "
        "Between two LSTMs, set return_sequences=True.",
    ),
)

LABEL_SHAPE_MISMATCH = Rule(
    "label-shape-mismatch",
    "the labels do not have the shape of the model's output",
    "categorical_crossentropy needs one-hot labels. sparse_categorical_crossentropy needs one "
    "class number for each sample. binary_crossentropy needs one label for each output.",
    (
        "Give the last layer one unit for each class, and choose the loss that matches the "
        "labels. If the output has more axes than the labels, add Flatten or pooling before the "
        "last layer, or give the labels that axis (y[..., None], or one-hot).",
    ),
)

INDEX_OUT_OF_RANGE = Rule(
    "index-out-of-range",
    "a label or an index is larger than the model allows",
    "Labels and word ids count from 0, so the largest must be less than the number of outputs or "
    "the Embedding's input_dim. The CPU checks this. The GPU does not, and gives NaN or zeros.",
    (
        "Number the labels from 0, or make the layer larger: its size must be the largest id "
        "plus 1.",
    ),
)

SHAPE_MISMATCH = Rule(
    "shape-mismatch",
    "an op was given tensors whose shapes do not fit together",
    "The shapes in the message are those that reached the op. Often the images, the batch or the "
    "number of classes have another size than the code assumes.",
    (
        "Print the shapes just before this op, and compare them with the settings. Do not fix "
        "the batch size in the code: use -1 or tf.shape(x)[0], as the last batch can be smaller.",
    ),
)

SHAPE_UNKNOWN = Rule(
    "shape-unknown",
    "a tensor's shape is not known when the graph is built",
    "tf.py_function, tf.numpy_function, from_generator and decode_image give tensors with no "
    "shape. Keras needs it to create its weights and metrics.",
    (
        "Set the shapes of inputs and labels in the dataset's map function, with "
        "tf.ensure_shape(x, shape), or give from_generator an output_signature. For a size that "
        "varies, use tf.shape(x).",
    ),
)

SAMPLES_DIFFER = Rule(
    "samples-differ",
    "the samples differ in size, or the inputs and labels in number",
    "All samples in a batch must have the same shape, and every input needs one label.",
    (
        "Resize images to one size and one number of channels, and pad sequences (padded_batch). "
        "Check that len(x) equals len(y).",
    ),
)

DTYPE_MISMATCH = Rule(
    "dtype-mismatch",
    "a tensor does not have the type that the op needs",
    "TensorFlow never converts types by itself. NumPy gives float64 and int64, image decoders "
    "give uint8, and mixed precision gives float16, while most layers use float32.",
    (
        'Convert the value with tf.cast(x, tf.float32) or x.astype("float32"), or to the type '
        "that the message names.",
    ),
)

DATA_NOT_CONVERTIBLE = Rule(
    "data-not-convertible",
    "the data cannot be turned into tensors",
    "Keras takes NumPy arrays of numbers, tensors, datasets and generators. It cannot take text "
    "labels, None, lists of different lengths or columns of mixed types.",
    (
        "Encode text as numbers, fill in missing values, and convert with np.asarray(x, "
        'dtype="float32"). A generator must give tuples: (inputs, labels).',
    ),
)

DATA_EMPTY = Rule(
    "data-empty",
    "the dataset is empty",
    "The path or the pattern matched no files, or there are fewer samples than one batch.",
    (
        "Check the path. For images, pass the folder that holds one subfolder for each class. "
        "Check that there is at least one whole batch, and that the number of steps is not 0.",
    ),
)

DATA_FILE_UNREADABLE = Rule(
    "data-file-unreadable",
    "a data file is damaged, or is not in the expected format",
    "One bad file stops the whole run. A file's ending can be wrong: a .jpg may hold WebP, HTML "
    "or nothing.",
    (
        "Decode each file in a loop to find the bad ones, and delete or convert them. To skip "
        "them, call dataset.ignore_errors().",
    ),
)

FILE_NOT_FOUND = Rule(
    "file-not-found",
    "a file or a folder was not found",
    "Relative paths start from the working directory, which may not be the script's folder.",
    (
        "Check the path, or use a full one. Download or create the file if the project's "
        "instructions say so. Create an output folder before you write to it.",
    ),
)

FILE_NOT_ACCESSIBLE = Rule(
    "file-not-accessible",
    "a file or a folder cannot be opened or written",
    "The user has no permission, another program has the file open, or the path is a folder "
    "where a file is needed.",
    (
        "Check that the path names a file, and that you may write there. Close programs that use "
        "it. On Windows, use a short path with only ASCII characters.",
    ),
)

DATASET_MISUSED = Rule(
    "dataset-misused",
    "a tf.data.Dataset is used like an array, or its functions do not fit its elements",
    "A dataset is a stream of elements. It has no shape and no index. map() passes each part of a "
    "tuple as one argument, and gives a new, plain dataset.",
    (
        "Print dataset.element_spec to see what it gives. Take one batch with "
        "next(iter(dataset)), and split it with take() and skip(). Read class_names before "
        "map() or prefetch().",
    ),
)
