"""The papers' experiments and the backtest. They train in folders of their own."""

from typing import Literal

StudyName = Literal["compare", "batch-size", "optimizer", "resampling", "protocol"]
