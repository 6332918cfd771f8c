"""What tickets' text is worth, and what it costs.

    python -m benchmarks.text scores FOLDER ...      # beside a TF-IDF regression
    python -m benchmarks.text cost [--rows 20000] [--language zh] [--padding 150]

Each folder holds history.csv, future.csv and meterdx.toml. `cost` simulates a fleet.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, log_loss
from sklearn.preprocessing import OneHotEncoder

from benchmarks.compare import numbered, read_diagnoses, read_rows, run_meterdx
from benchmarks.cost import METERDX, measure, print_markdown
from meterdx import schema
from meterdx.exports import kinds_of
from meterdx.settings import load_settings
from meterdx.simulation.simulator import Fleet, simulate

CHOICES = [(longest, c) for longest in (2, 5) for c in (3, 10, 30, 100)]


def regression(learn, judge, types, kinds, longest, c):
    """Logistic, on TF-IDF of character n-grams and one-hot attributes at a fifth of the weight."""
    both, rows = pl.concat([learn, judge], how="diagonal"), learn.height
    texts = both.select(pl.concat_str(kinds.text, separator=" ", ignore_nulls=True)).to_series()
    levels = both.select(kinds.categorical).fill_null("").to_numpy()
    tfidf = TfidfVectorizer(analyzer="char", ngram_range=(1, longest), min_df=2, sublinear_tf=True)
    one_hot = OneHotEncoder(handle_unknown="ignore").fit(levels[:rows])
    x = sparse.hstack([tfidf.fit(texts[:rows]).transform(texts), one_hot.transform(levels) / 5])
    model = LogisticRegression(C=c, max_iter=300).fit(x.tocsr()[:rows], truth(learn, types))
    return model.predict_proba(x.tocsr()[rows:])


def truth(rows, types):
    return numbered(rows[schema.FAULT_TYPE], types)


def scores(folder, scratch, models):
    _, result, table = run_meterdx(folder, scratch, models)
    types = list(result["fault_types"])
    (history, known), (future, counted) = (
        read_rows(folder, n, types) for n in ("history", "future")
    )
    history, future = history.filter(known).sort(schema.FAULT_DATE), future.filter(counted)
    kinds = kinds_of(history.columns, load_settings(folder / "meterdx.toml").columns)
    older, newer = history[: history.height * 4 // 5], history[history.height * 4 // 5 :]

    def loss(rows, probabilities):
        return log_loss(truth(rows, types), probabilities, labels=range(len(types)))

    best = min(CHOICES, key=lambda c: loss(newer, regression(older, newer, types, kinds, *c)))
    theirs = regression(history, future, types, kinds, *best)
    ours = read_diagnoses(table.filter(counted), types)[:2]
    for name, (said, diagnoses) in {
        "meterdx": ours,
        "regression": (theirs, theirs.argmax(1)),
    }.items():
        yield {
            "set": folder.name,
            "model": name,
            "accuracy": f"{accuracy_score(truth(future, types), diagnoses):.3f}",
            "macro-F1": f"{f1_score(truth(future, types), diagnoses, average='macro'):.3f}",
            "log loss": f"{loss(future, said / said.sum(axis=1, keepdims=True)):.3f}",
        }


def narratives(symptoms, words):
    """Each symptom, then so many made-up words with a real language's spread of frequencies."""
    rng = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlucmfw"))
    vocabulary = pl.Series(
        ["".join(rng.choice(letters, rng.integers(2, 10))) for _ in range(30_000)]
    )
    drawn = vocabulary.gather(rng.zipf(1.2, len(symptoms) * words) % len(vocabulary))
    return symptoms.fill_null("") + " " + drawn.reshape((-1, words)).arr.join(" ")


def cost(scratch, rows, language, padding, models):
    export = simulate(rows, 101, Fleet(symptoms=language, alarm_codes=True)).export
    if padding:
        export = export.with_columns(narratives(export["symptom"], padding))
    export.write_csv(scratch / "history.csv")
    for name, columns in {"without": [], "with": ["symptom", "alarm_codes"]}.items():
        config = scratch / f"{name}.toml"
        config.write_text(f"[columns]\ntext = {columns}\n")
        options = ("--config", config, "--workspace", scratch / name, "--models", models)
        before = os.times()
        spent = measure(METERDX, "train", scratch / "history.csv", *options)
        yield {
            "text": name,
            "rows": f"{rows:,}",
            "s": f"{spent.seconds:.0f}",
            "CPU s": f"{sum(os.times()[2:4]) - sum(before[2:4]):.0f}",
            "peak MB": f"{spent.peak_mb:,.0f}",
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["scores", "cost"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--models", default="daily")
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--language", choices=["en", "zh"], default="en")
    parser.add_argument("--padding", type=int, default=0, help="words added to each symptom")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.what == "cost":
            table = cost(Path(scratch), given.rows, given.language, given.padding, given.models)
        else:
            table = (
                row
                for folder in given.folders
                for row in scores(folder, Path(tempfile.mkdtemp(dir=scratch)), given.models)
            )
        rows = list(table)
    print_markdown(list(rows[0]), [list(row.values()) for row in rows])


if __name__ == "__main__":
    main()
