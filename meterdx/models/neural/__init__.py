"""The papers' neural networks. No other package imports Keras or TensorFlow."""
