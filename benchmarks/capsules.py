"""Times one DBN-CapsNet training step beside the tiled version and the bare matrix products.

python -m benchmarks.capsules [--threads 2] [--batch 200] [--repeats 9]
"""

import argparse
import statistics
import time
from collections.abc import Callable

# First, because it sets TensorFlow up as a trainer has it.
import meterdx.models.neural  # noqa: F401

# isort: split
import keras
import numpy as np
import tensorflow as tf

from benchmarks.tiled_capsules import TiledCapsNet
from meterdx.models.contract import Examples, FitRequest
from meterdx.models.neural import capsnet, dbn_capsnet
from meterdx.models.neural.capsules import CHANNELS, CLASS_WIDTH, PRIMARY_WIDTH
from meterdx.models.neural.clock import Clock
from meterdx.models.neural.course import use_threads
from meterdx.models.neural.recipe import choose_recipe
from meterdx.models.neural.routing import ROUNDS
from meterdx.models.neural.steps import Trainer
from meterdx.settings import Training

# The paper's sizes
ONE_HOT, NUMBERS, TYPES, POSITIONS = 133, 3, 6, 16

Step = Callable[[], object]


def random_request(batch: int, threads: int) -> FitRequest:
    random = np.random.default_rng(0)
    x = np.hstack([random.random((batch, ONE_HOT)) < 7 / ONE_HOT, random.random((batch, NUMBERS))])
    y = random.integers(TYPES, size=batch)
    train = Examples(x.astype(np.float32), y, np.ones(batch, np.float32))
    training = Training(preset="paper", batch_size=batch)
    return FitRequest(train, None, TYPES, ONE_HOT, training, 0, threads, time_limit=60)


def fast_step(request: FitRequest) -> Step:
    network = dbn_capsnet.build(request, Clock(request.time_limit, request.progress))
    trainer = Trainer(
        network, choose_recipe(request, dbn_capsnet.TUNED, capsnet.PAPER), request.train
    )
    return lambda: trainer.learn(np.arange(len(request.train.y))[None])


def tiled_step(request: FitRequest, *, lean: bool) -> Step:
    network = dbn_capsnet.build(request, Clock(request.time_limit, request.progress))
    model = TiledCapsNet(network.scorer, lean=lean)
    optimizer = keras.optimizers.Adam(capsnet.PAPER.learning_rate)

    def step(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model.row_losses(x, y))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    compiled = tf.function(step)
    return lambda: compiled(request.train.x, request.train.y).numpy()


def products_step(batch: int) -> Step:
    """The capsule layers' products alone, each as one plain matrix product of the same size."""
    filters = PRIMARY_WIDTH * CHANNELS
    inputs, outputs = POSITIONS * filters, TYPES * CLASS_WIDTH
    # Winograd's convolution at its 36 points, then its map back to the positions
    convolution = [((36, filters, CHANNELS), (36, CHANNELS, batch))] * 3
    outward = [((POSITIONS, 36), (36, filters * batch))] * 2
    # A sum in every round, an agreement between rounds, and two gradients
    routing = [((outputs, inputs), (inputs, batch))] * (ROUNDS + ROUNDS - 1 + 2)
    pairs = [
        (tf.random.normal(a), tf.random.normal(b)) for a, b in [*convolution, *outward, *routing]
    ]

    def step() -> None:
        for left, right in pairs:
            tf.matmul(left, right)

    return step


def median_milliseconds(steps: dict[str, Step], repeats: int) -> dict[str, tuple[float, float]]:
    """Wall and CPU time. The steps take turns, so that a busy spell slows all of them."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in steps}
    for _ in range(repeats):
        for name, step in steps.items():
            step()  # Compiles at first, and later refills the cache as the step before it would.
            wall, cpu = time.perf_counter(), time.process_time()
            step()
            times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    return {
        name: tuple(1000 * statistics.median(column) for column in zip(*pairs, strict=True))
        for name, pairs in times.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    use_threads(options.threads)
    request = random_request(options.batch, options.threads)
    steps = {
        "tiled votes": tiled_step(request, lean=False),
        "einsum votes, fixed couplings": tiled_step(request, lean=True),
        "meterdx": fast_step(request),
        "matrix products alone": products_step(options.batch),
    }
    times = median_milliseconds(steps, options.repeats)
    fast_wall, fast_cpu = times["meterdx"]
    print(f"One step with the decoder; batch: {options.batch}, threads: {options.threads}")
    print(f"{'':32}{'wall ms':>9}{'CPU ms':>9}{'wall / meterdx':>16}{'CPU / meterdx':>15}")
    for name, (wall, cpu) in times.items():
        print(f"{name:32}{wall:9.0f}{cpu:9.0f}{wall / fast_wall:16.2f}{cpu / fast_cpu:15.2f}")


if __name__ == "__main__":
    main()
