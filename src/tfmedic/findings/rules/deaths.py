"""Rules about a program that ends or stops with no Python exception."""

from tfmedic.findings.rule import Rule

WAIT_FOR_START = (
    "If the program prints nothing more when it works, all is well. The first step can take many "
    "minutes, or never end, if CUDA and cuDNN do not fit the card or this TensorFlow: try it on "
    "the CPU. It never ends if the dataset gives no batch: check that the data files are not "
    "empty, and try another release. If it is still running, see what it is doing:",
    "$ tfmedic doctor --pid PID",
)

WAIT_FOR_100_STEPS = (
    "An Estimator prints its loss only every 100 steps, which can take very long on a CPU. Wait, "
    "or set log_step_count_steps=1 in its RunConfig. To see whether it uses the GPU:",
    "$ tfmedic doctor --pid PID",
)

WAIT_FOR_VALIDATION = (
    "Validation shows no progress. It can be long, and never ends if its generator or dataset "
    "repeats: set validation_steps to samples // batch_size. Worker processes can also hang here: "
    "pass use_multiprocessing=False, or upgrade Keras. To see what it is doing:",
    "$ tfmedic doctor --pid PID",
)

END_THE_EPOCH = (
    "Keras does not know the length of this data. If it repeats for ever, pass steps_per_epoch and "
    "validation_steps. Otherwise the first epoch will end by itself.",
)

HOST_OUT_OF_MEMORY = Rule(
    "host-out-of-memory",
    "the machine or the job ran out of main memory (RAM)",
    "This is not the GPU's memory. When RAM runs out, Linux kills the process with no message "
    "from Python. A container or a cluster job can have a much lower limit than the machine.",
    (
        "Use a smaller batch. Keep less in RAM: load the data in batches, use a smaller shuffle "
        "buffer, and cache() to a file. If use grows with each step, do not build models or ops "
        "in the loop. Or ask for more memory (Slurm: --mem; Docker: --memory; WSL2: .wslconfig).",
    ),
)

TIME_LIMIT_REACHED = Rule(
    "time-limit-reached",
    "the scheduler stopped the job at its time limit",
    "The program did not fail. It needed more time than the job had asked for.",
    (
        "Ask for more time (Slurm: --time). Save checkpoints, for example with "
        "keras.callbacks.BackupAndRestore, so that the next job continues from there.",
    ),
)

PROCESS_STOPPED = Rule(
    "process-stopped",
    "something outside the program stopped it",
    "A user, a scheduler or a closed terminal sent the process a signal.",
    (
        "Ask the scheduler for the reason (Slurm: sacct). Start long runs under tmux or nohup, "
        "and save checkpoints.",
    ),
)

PROCESS_CRASHED = Rule(
    "process-crashed",
    "the process crashed in compiled code",
    "Python cannot catch such a crash. The usual causes are compiled packages that do not work "
    "together, a wrong CUDA or cuDNN library, and invalid arguments to an op.",
    (
        "Read the last lines before the crash. To see the Python line that crashed, set "
        "PYTHONFAULTHANDLER=1 and run it again, in a terminal. To check the install:",
        "$ tfmedic doctor --verify",
    ),
)

GPU_KERNEL_FAULT = Rule(
    "gpu-kernel-fault",
    "a kernel failed on the GPU",
    "After one such fault, every later CUDA call in the process fails too. The cause can be an "
    "index out of range, a very large tensor, a wrong CUDA library, or the hardware.",
    (
        "Run one epoch on the CPU, which checks indices and labels. Try a smaller batch, "
        "and a newer driver. Look "
        "for `NVRM: Xid` in the output of dmesg. To check the libraries:",
        "$ tfmedic doctor --verify",
    ),
    follows=(
        "gpu-arch-unsupported",
        "cudnn-version-mismatch",
        "cuda-library-wrong-version",
        "gpu-out-of-memory",
        "driver-too-old",
        "driver-unresponsive",
    ),
)

DISK_FULL = Rule(
    "disk-full",
    "a disk or a quota is full",
    "Checkpoints, event files, caches and pip's temporary files can each take many gigabytes.",
    (
        "Free some space, and keep fewer checkpoints. If /tmp is small, set TMPDIR to a folder "
        "on a larger disk.",
    ),
)

SYSTEM_LIMIT_REACHED = Rule(
    "system-limit-reached",
    "the process has too many threads or open files",
    "TensorFlow starts several threads for each core of the machine, even in a job that may use "
    "only a few.",
    (
        "Raise the limits (`ulimit -u`, `ulimit -n`). Or set OMP_NUM_THREADS, "
        "TF_NUM_INTRAOP_THREADS and TF_NUM_INTEROP_THREADS to the job's number of cores.",
    ),
)

RUN_UNFINISHED = Rule(
    "run-unfinished",
    "the log ends before the training does",
    "The job may still be running, or may hang. If it has ended, it was killed without a "
    "message, most often because RAM ran out.",
    (
        "If it has ended, look in dmesg or sacct for the reason. If it hangs, a generator may "
        "give no batch, or its worker processes may wait for each other: take out "
        "use_multiprocessing=True. If it hangs at random, update TensorFlow and the driver, and "
        "save checkpoints. To see what it is doing:",
        "$ tfmedic doctor --pid PID",
    ),
)
