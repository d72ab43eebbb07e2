"""Export small random networks with real tools, for the tests of the ONNX reader.

    python tools/export_networks.py              writes model/tests/networks anew
    python tools/export_networks.py FOLDER       writes only FOLDER/expected.toml, for the ONNX files that are there

expected.toml has onnxruntime's outputs at some inputs. To test a folder of your own, name it in ROACERT_NETWORKS.
Needs: pip install stable-baselines3 keras onnx onnxruntime onnxscript
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import nn

FIXTURES = Path(__file__).resolve().parent.parent / "model" / "tests" / "networks"


class Traced(nn.Module):
    def __init__(self, parts: nn.Module, forward: Callable) -> None:
        super().__init__()
        self.parts, self.function = parts, forward

    def forward(self, *inputs: torch.Tensor) -> object:
        return self.function(*inputs)


def export_twice(name: str, module: nn.Module, *sizes: int) -> None:
    """By both of PyTorch's exporters. The newer one puts large tensors into a file of their own."""
    example = tuple(torch.zeros(1, size) for size in sizes)
    names = [f"input_{index}" for index in range(len(sizes))]
    batch = {name: {0: "batch"} for name in names}
    torch.onnx.export(
        module.eval(), example, FIXTURES / f"{name}-traced.onnx", dynamo=False, input_names=names, dynamic_axes=batch
    )
    path = FIXTURES / f"{name}-dynamo.onnx"
    torch.onnx.export(module, example, path, verbose=False)
    # Each node comes with the paths and lines of the code that made it.
    model = onnx.load(path, load_external_data=False)
    for part in [model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer]:
        del part.metadata_props[:]
    path.write_bytes(model.SerializeToString())
    if not path.with_suffix(".onnx.data").stat().st_size:
        path.with_suffix(".onnx.data").unlink()


def pytorch() -> None:
    activations = [nn.Tanh(), nn.ReLU(), nn.LeakyReLU(0.1), nn.ELU(0.7), nn.Sigmoid(), nn.Softplus(), nn.Softplus(2)]
    activations += [nn.SiLU(), nn.PReLU(), nn.Hardtanh(-0.2, 0.3)]
    branches = nn.ModuleList(nn.Sequential(nn.Linear(3, 4), each, nn.Linear(4, 1)) for each in activations)
    export_twice("activations", Traced(branches, lambda x: torch.cat([branch(x) for branch in branches], 1)), 3)

    norm = nn.BatchNorm1d(6)
    norm(3 * torch.randn(64, 6) + 1)
    wide = [nn.Linear(6, 48), nn.LayerNorm(48), nn.Dropout(), nn.Linear(48, 6, bias=False)]
    layers = nn.Sequential(nn.Linear(5, 6), nn.Tanh(), norm, *wide)

    def arranged(angles: torch.Tensor, rest: torch.Tensor) -> torch.Tensor:
        x = torch.stack([angles[:, 0].cos(), angles[:, 0].sin(), angles[:, 1] ** 2], 1)
        mean, _ = layers(torch.cat([x, rest], 1).view(rest.shape[0], -1)).chunk(2, 1)
        return mean[:, 1:].unsqueeze(1).transpose(1, 2).flatten(1) - rest / 3

    export_twice("arranged", Traced(layers, arranged), 2, 2)
    recurrent = nn.LSTM(2, 3)
    module = Traced(recurrent, lambda x: recurrent(x)[0])
    torch.onnx.export(module, (torch.zeros(1, 2),), FIXTURES / "refused-lstm.onnx", dynamo=False)
    module = nn.Sequential(nn.Linear(2, 3), nn.Softmax(1))
    torch.onnx.export(module, (torch.zeros(1, 2),), FIXTURES / "refused-softmax.onnx", dynamo=False)


def stable_baselines() -> None:
    from stable_baselines3 import PPO, SAC

    torch.distributions.Distribution.set_default_validate_args(False)
    small = {"net_arch": [8, 8]}
    # PPO's policy gives the action, the value and the log-probability, as its guide to exporting has it.
    policy = PPO("MlpPolicy", "Pendulum-v1", policy_kwargs=small, seed=0).policy
    policy.action_net.weight.data *= 300
    export_twice("ppo", Traced(policy, lambda x: policy(x, deterministic=True)), 3)

    # VecNormalize keeps its statistics in 64 bits.
    mean, variance = torch.rand(3, dtype=torch.float64), torch.rand(3, dtype=torch.float64)
    actor = SAC("MlpPolicy", "Pendulum-v1", buffer_size=1, policy_kwargs=small, seed=0).policy.actor

    def scaled(x: torch.Tensor) -> torch.Tensor:
        seen = ((x - mean) / (variance + 1e-8).sqrt()).clamp(-2, 2).float()
        return (2 * actor(seen, deterministic=True)).clamp(-0.5, 0.5)

    export_twice("sac", Traced(actor, scaled), 3)


def keras() -> None:
    os.environ["KERAS_BACKEND"] = "torch"
    import keras

    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(5, name, bias_initializer="normal") for name in ["relu", "swish", "elu", "softplus"]]
    scaling = keras.layers.Normalization(mean=[0.1, -0.2, 0.3], variance=[1.0, 2.0, 0.5])
    model = keras.Sequential([keras.Input((3,)), scaling, *hidden, keras.layers.Dense(2, "tanh")])
    model(np.zeros((1, 3), np.float32))
    model.export(str(FIXTURES / "keras.onnx"), format="onnx")
    exported = onnx.load(FIXTURES / "keras.onnx")
    for part in [exported.graph, *exported.graph.node, *exported.graph.value_info, *exported.graph.initializer]:
        del part.metadata_props[:]
    onnx.save(exported, FIXTURES / "keras.onnx")
    (FIXTURES / "keras.onnx.data").unlink(missing_ok=True)


def matlab() -> None:
    """Not by MATLAB itself, but laid out as its files are."""
    make, random = onnx.helper.make_node, np.random.default_rng(0)
    shapes = {"mean": [1, 1, 1, 3], "W1": [5, 1, 1, 3], "B1": [5], "W2": [2, 5, 1, 1], "B2": [2]}
    weights = [
        onnx.helper.make_tensor(name, onnx.TensorProto.FLOAT, shape, random.normal(size=shape).ravel())
        for name, shape in shapes.items()
    ]
    nodes = [
        make("Sub", ["input", "mean"], ["centred"]),
        make("Conv", ["centred", "W1", "B1"], ["fc1"], kernel_shape=[1, 3], pads=[0] * 4, dilations=[1, 1]),
        make("Relu", ["fc1"], ["relu1"]),
        make("Conv", ["relu1", "W2", "B2"], ["fc2"], kernel_shape=[1, 1]),
        make("Flatten", ["fc2"], ["output"]),
    ]
    ends = {"input": ["BatchSize", 1, 1, 3], **shapes, "output": ["BatchSize", 2]}
    *inputs, output = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ends[name]) for name in ends)
    graph = onnx.helper.make_graph(nodes, "network", inputs, [output], weights)
    model = onnx.helper.make_model(graph, ir_version=3, opset_imports=[onnx.helper.make_opsetid("", 8)])
    onnx.save(model, FIXTURES / "matlab.onnx")


def expectation(path: Path) -> str:
    session, random = onnxruntime.InferenceSession(path), np.random.default_rng(0)
    shapes = {each.name: [n if isinstance(n, int) else 1 for n in each.shape] for each in session.get_inputs()}
    inputs, outputs = [], []
    for scale in [0.1, 0.3, 1, 1, 3, 30]:
        given = {name: random.normal(0, scale, shape).astype(np.float32) for name, shape in shapes.items()}
        inputs.append([x for values in given.values() for x in values.ravel().tolist()])
        outputs.append(session.run(None, given)[0].ravel().tolist())
    return f"[{json.dumps(path.name)}]\ninputs = {inputs}\noutputs = {outputs}\n"


def main() -> None:
    if len(sys.argv) == 1:
        torch.manual_seed(0)
        for export in [pytorch, stable_baselines, keras, matlab]:
            export()
    folder = Path(sys.argv[1]) if sys.argv[1:] else FIXTURES
    paths = sorted(path for path in folder.glob("*.onnx") if not path.name.startswith("refused-"))
    (folder / "expected.toml").write_text("\n".join(map(expectation, paths)))


if __name__ == "__main__":
    main()
