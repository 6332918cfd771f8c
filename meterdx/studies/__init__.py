"""The papers' experiments. A study trains in folders of its own and never releases a model."""
