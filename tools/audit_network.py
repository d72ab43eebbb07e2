"""A network of a system file, evaluated by ONNX's own reference implementation."""

from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator


class Network:
    """The function of a file's weights in double precision, since f32's rounding would swamp an integrator's tolerance."""

    def __init__(self, path: Path) -> None:
        model, single = onnx.load(path), onnx.TensorProto.FLOAT
        attributes = [attribute for node in model.graph.node for attribute in node.attribute]
        for tensor in [*model.graph.initializer, *(attribute.t for attribute in attributes)]:
            if tensor.data_type == single:
                tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype(float), tensor.name))
        for attribute in attributes:
            if attribute.name == "to" and attribute.i == single:
                attribute.i = onnx.TensorProto.DOUBLE
        self.input, self.evaluator = model.graph.input[0].name, ReferenceEvaluator(model)

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """One row for each output, from one array of samples for each input."""
        return self.evaluator.run(None, {self.input: np.stack(np.broadcast_arrays(*inputs), axis=1)})[0].T
