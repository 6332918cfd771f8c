"""Fits one peer. `compare` runs this in the peers' own environment."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

LABEL = "fault_type"


def autogluon(history, future, folder, types, **options):
    from autogluon.tabular import TabularPredictor

    path = tempfile.mkdtemp(dir=folder)
    predictor = TabularPredictor(LABEL, eval_metric="log_loss", path=path)
    started = time.perf_counter()
    predictor.fit(history, **options)
    seconds = time.perf_counter() - started
    held_out = predictor.predict_proba_multi(models=[predictor.model_best])[predictor.model_best]
    return seconds, {
        "future": predictor.predict_proba(future)[types].to_numpy(),
        "validation": held_out[types].to_numpy(),
        "validation_types": history[LABEL][held_out.index].map(types.index).to_numpy(),
    }


def best(*arguments):
    return autogluon(
        *arguments, presets="best_quality_v150", time_limit=480, dynamic_stacking=False
    )


def catboost(history, future, folder, types):
    from catboost import CatBoostClassifier

    def features(frame):
        frame = frame.drop(columns=LABEL, errors="ignore")
        for name in frame.select_dtypes("datetime"):
            frame[name] = (frame[name] - pd.Timestamp(0)).dt.days
        words = list(frame.select_dtypes(exclude="number"))
        return frame.fillna(dict.fromkeys(words, "")), words

    x, words = features(history)
    model = CatBoostClassifier(cat_features=words, verbose=False, allow_writing_files=False)
    started = time.perf_counter()
    model.fit(x, history[LABEL].map(types.index))
    seconds = time.perf_counter() - started
    return seconds, {"future": model.predict_proba(features(future)[0])}


def load(path):
    frame = pd.read_parquet(path)
    for name in ("operation_date", "fault_date"):
        frame[name] = pd.to_datetime(frame[name])
    return frame.assign(age=(frame["fault_date"] - frame["operation_date"]).dt.days)


if __name__ == "__main__":
    peer, folder = sys.argv[1], Path(sys.argv[2])
    types = json.loads((folder / "types.json").read_text())
    history, future = (load(folder / f"{name}.parquet") for name in ("history", "future"))
    fit = {"autogluon": autogluon, "best": best, "catboost": catboost}[peer]
    seconds, probabilities = fit(history, future.drop(columns=LABEL), folder, types)
    np.savez(folder / f"{peer}.npz", seconds=seconds, **probabilities)
