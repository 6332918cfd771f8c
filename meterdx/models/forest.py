"""LightGBM's trees as arrays, and as the one ONNX operator that runs them.

onnxmltools converts a booster too, but node by node in Python, and only to probabilities.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import onnx
from onnx import AttributeProto
from onnx.helper import make_node

from meterdx.scoring.probability import Array


@dataclass(frozen=True)
class Forest:
    """One entry per node. Each tree has its branches, parents first, and then its leaves."""

    classes: int
    tree: Array
    # A node's number in its tree, and those of its children; a leaf's children are 0.
    number: Array
    left: Array
    right: Array
    feature: Array
    threshold: Array
    # A leaf's score, and the training rows that reached it. Both are 0 for a branch.
    score: Array
    rows: Array

    @classmethod
    def read(cls, model: str, classes: int) -> Self:
        """From LightGBM's text format, which lists each tree's arrays on one line each."""

        def listed(name: str) -> Array:
            return np.array(" ".join(re.findall(f"\n{name}=(.*)", model)).split(), float)

        leaves = listed("num_leaves").astype(int)
        sizes = 2 * leaves - 1
        tree = np.repeat(np.arange(len(leaves)), sizes)
        number = np.arange(len(tree)) - (sizes.cumsum() - sizes)[tree]
        branch = number < leaves[tree] - 1

        def placed(values: Array, where: Array) -> Array:
            table = np.zeros(len(tree), values.dtype)
            table[where] = values
            return table

        def children(name: str) -> Array:
            child = listed(name).astype(int)  # the leaf n is written as ~n
            return placed(np.where(child < 0, leaves[tree[branch]] - 1 + ~child, child), branch)

        return cls(
            classes,
            tree,
            number,
            children("left_child"),
            children("right_child"),
            placed(listed("split_feature").astype(int), branch),
            placed(listed("threshold"), branch),
            placed(listed("leaf_value"), ~branch),
            placed(listed("leaf_count"), ~branch),
        )

    def scores(self, output: str) -> onnx.NodeProto:
        leaves = np.flatnonzero(self.left == 0)
        targets = self.tree[leaves] % self.classes
        return self._operator(output, self.classes, leaves, targets, self.score[leaves])

    def contributions(self, output: str, sources: Array) -> tuple[onnx.NodeProto, Array]:
        """Each split on the way to a leaf moves the mean score, to the credit of its attribute.

        Also gives each type's mean score, from which they start.
        """
        branches, leaves = np.flatnonzero(self.left), np.flatnonzero(self.left == 0)
        parent = np.full(len(self.tree), -1)
        for child in (self.left, self.right):
            parent[branches - self.number[branches] + child[branches]] = branches
        # Steps up from all leaves at once: which are still climbing, from where, and to where.
        steps, at, node = [], np.arange(len(leaves)), leaves
        rows = self.rows + 1e-9 * (self.left == 0)
        total = rows * self.score
        while (climbing := parent[node] >= 0).any():
            at, node = at[climbing], node[climbing]
            steps.append((at, node, parent[node]))
            node = parent[node]
            for sums in (rows, total):
                np.add.at(sums, node, sums[leaves[at]])
        mean, credit = total / rows, np.zeros((len(leaves), sources.shape[1]))
        for at, lower, upper in steps:
            credit[at] += (mean[lower] - mean[upper])[:, None] * sources[self.feature[upper]]
        credited = credit != 0
        credited[0, 0] = True  # the operator refuses an empty list
        at, attribute = np.nonzero(credited)
        targets = attribute * self.classes + self.tree[leaves[at]] % self.classes
        width = sources.shape[1] * self.classes
        start = mean[self.number == 0].reshape(-1, self.classes).sum(axis=0)
        return self._operator(output, width, leaves[at], targets, credit[at, attribute]), start

    def _operator(
        self, output: str, width: int, leaves: Array, targets: Array, weights: Array
    ) -> onnx.NodeProto:
        node = make_node(
            "TreeEnsembleRegressor", ["x"], [output], domain="ai.onnx.ml", n_targets=width
        )
        whole = {
            "nodes_treeids": self.tree,
            "nodes_nodeids": self.number,
            "nodes_featureids": self.feature,
            "nodes_truenodeids": self.left,
            "nodes_falsenodeids": self.right,
            "target_treeids": self.tree[leaves],
            "target_nodeids": self.number[leaves],
            "target_ids": targets,
        }
        # Added directly, since `make_node` checks the type of every element.
        for name, values in whole.items():
            node.attribute.add(name=name, type=AttributeProto.INTS, ints=values.tolist())
        for name, values in {"nodes_values": self.threshold, "target_weights": weights}.items():
            node.attribute.add(name=name, type=AttributeProto.FLOATS, floats=values.tolist())
        modes = np.where(self.left == 0, b"LEAF", b"BRANCH_LEQ").tolist()
        node.attribute.add(name="nodes_modes", type=AttributeProto.STRINGS, strings=modes)
        return node
