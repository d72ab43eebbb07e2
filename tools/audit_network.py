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
        weights = {tensor.name for tensor in model.graph.initializer}
        # The first dimension of each input is the batch.
        self.shapes = {
            each.name: [size.dim_value for size in each.type.tensor_type.shape.dim[1:]]
            for each in model.graph.input
            if each.name not in weights
        }
        self.evaluator = ReferenceEvaluator(model)

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """One row for each output, from one array of samples for each input."""
        ends = np.cumsum([np.prod(shape) for shape in self.shapes.values()])
        parts = np.split(np.stack(np.broadcast_arrays(*inputs), axis=1), ends[:-1], axis=1)
        feeds = {name: part.reshape(-1, *shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}
        return np.hstack([output.reshape(len(parts[0]), -1) for output in self.evaluator.run(None, feeds)]).T
