"""Rules about the packages that TensorFlow imports, and those that build on it."""

from tfmedic.findings.rule import Rule
from tfmedic.findings.rules.install import RENAME_LOCAL_FILE

SEPARATE_ENVIRONMENTS = ("Keep TensorFlow and PyTorch in separate environments.",)
SEPARATE_PROGRAMS = ("Run TensorFlow and PyTorch in separate programs.",)

PROTOBUF_MISMATCH = Rule(
    "protobuf-mismatch",
    "the installed protobuf does not work with this TensorFlow",
    "TensorFlow, and packages built on it, hold code that was generated for one range of "
    "protobuf versions. Old releases set no upper bound, so pip installs one that is too new.",
    ("Install the protobuf that this TensorFlow needs:", "$ tfmedic fix"),
)

NUMPY_MISMATCH = Rule(
    "numpy-mismatch",
    "the installed NumPy does not work with this TensorFlow",
    "TensorFlow before 2.18 was compiled for NumPy 1. Older releases also use names that "
    "NumPy 1.24 removed, and those before 2.5 break with 1.20. Releases up to 2.22 do not "
    "import with NumPy 2.6. Installing another package often upgrades NumPy.",
    ("Install the NumPy that this TensorFlow needs:", "$ tfmedic fix"),
)

REQUIREMENT_UNMET = Rule(
    "requirement-unmet",
    "a package that TensorFlow or Keras imports is missing, or has the wrong version",
    "TensorFlow and Keras import the packages that they require, and also JAX, pandas, SciPy and "
    "others if those are installed. Installing something else can change any of them, and pip "
    "then only warns. An unmet requirement does not always break the import.",
    ("Install versions that work together:", "$ tfmedic fix"),
)

ADD_ON_MISMATCH = Rule(
    "add-on-mismatch",
    "an add-on does not work with this TensorFlow or Keras",
    "A package works with the versions of other packages that it was made for, and often does not "
    "declare them. pip can then install a set that does not work together.",
    ("Install the release of the add-on that is made for this TensorFlow:", "$ tfmedic fix"),
)

MODULE_SHADOWED = Rule(
    "module-shadowed",
    "a file of yours has the name of a module that TensorFlow imports",
    "Python looks in the program's folder first. A file there such as random.py, code.py or "
    "keras.py is imported in place of the real module.",
    RENAME_LOCAL_FILE,
)

PACKAGES_SHARE_FILES = Rule(
    "packages-share-files",
    "two packages write the same files",
    "NVIDIA's wheels of cuDNN and NCCL for CUDA 12 and for CUDA 13 use the same file names. "
    "TensorFlow needs one and PyTorch the other, and the last one installed overwrites the first.",
    ("Give TensorFlow a copy of its own:", "$ tfmedic fix"),
)

IMPORT_ORDER = Rule(
    "import-order",
    "TensorFlow and PyTorch work in one program only in a certain order",
    "A process can load only one library of each name, so the framework that is imported first "
    "can choose the cuDNN for both. TensorFlow and triton, which PyTorch loads, each hold a copy "
    "of LLVM, and loading triton second can crash.",
    (
        *SEPARATE_PROGRAMS,
        "If one program needs both, put `import torch, triton` before it imports TensorFlow.",
    ),
)
