"""Runs a stored model with ONNX Runtime, without the library that trained it."""

import os
from pathlib import Path

import numpy as np

from meterdx.models.contract import MODEL_FILE, Floats

# Bounds the memory of a capsule network, which holds about 50,000 numbers per row.
BATCH = 256


class StoredModel:
    def __init__(self, folder: Path, threads: int = 1) -> None:
        # Read on import. Without it, ONNX Runtime stores a device id and reports to Microsoft.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime  # here, so that the flow does not hold it while the trainers run

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle threads of one blend member would otherwise take the cores from the next.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            (folder / MODEL_FILE).read_bytes(), options, providers=["CPUExecutionProvider"]
        )
        self._input = self._session.get_inputs()[0].name

    def scores(self, x: Floats) -> Floats:
        batches = (x[start : start + BATCH] for start in range(0, len(x), BATCH))
        return np.concatenate(
            [self._session.run(None, {self._input: batch})[0] for batch in batches]
        )
