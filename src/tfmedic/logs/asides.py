"""Lines that quote an error which is not TensorFlow's failure, whatever message follows."""

import re

_SURVIVED = (
    r"(?:graph_view|meta_optimizer|scoped_allocator_optimizer|redzone_allocator)\.cc:\d+\]",
    r"Failed to determine best cudnn convolution algorithm(?! for:\s*$| for:\n)",
    r"Error occurred when finalizing",
    r"pip's dependency resolver does not",
    r"State: +Terminated",  # Kubernetes gives the reason on the next lines.
    r"Solving environment: failed with .{0,80}[Rr]etry",
    r"AutoGraph could not transform|could not be transformed and will be executed as-is",
    r"library '(?:lib)?(?:nvinfer|cupti)[\w.]*'; ",  # What an optional library needs.
)
# PyTorch, CuPy, Numba and PyCUDA pass on CUDA's messages too, but need other remedies.
_OTHER_FRAMEWORKS = (
    r"(?:Runtime|Accelerator)Error: (?:CUDA|cuDNN|cuda runtime) error",
    r"\b(?:torch|cupy\w*|numba|pycuda)\.[\w.]*Error: ",
)
# For the start of a line, up to the message.
ASIDE = re.compile("|".join(_SURVIVED + _OTHER_FRAMEWORKS))
