"""Reading an ONNX file, cutting its graph short, and opening it on ONNX Runtime.

The `onnx` package takes longer to import than a page takes to read. So protobuf, which ONNX Runtime brings,
is told only the fields that are needed here. It carries all others along unchanged.
"""

import hashlib
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from glyphlearn.errors import naming

# The name, number and type of fields in onnx.proto. A type in a list is repeated.
SCHEMA: dict[str, list[tuple[str, int, Any]]] = {
    "Model": [("graph", 7, "Graph")],
    "Graph": [
        ("node", 1, ["Node"]),
        ("initializer", 5, ["Tensor"]),
        ("output", 12, ["Value"]),
        ("value_info", 13, ["Value"]),
    ],
    "Node": [("input", 1, ["string"]), ("output", 2, ["string"]), ("op_type", 4, "string")],
    "Tensor": [
        ("dims", 1, ["int64"]),
        ("float_data", 4, "bytes"),
        ("name", 8, "string"),
        ("raw_data", 9, "bytes"),
    ],
    "Value": [("name", 1, "string")],
}


class Graph:
    """The nodes, in the order that they run, and the weights of an ONNX file."""

    def __init__(self, path: Path) -> None:
        with naming(path):
            data = path.read_bytes()
        self._model = _model_class().FromString(data)
        self._graph = self._model.graph

    def nodes(self, operator: str) -> list[Any]:
        """Return the nodes of one operator, such as "MatMul". Each lists its `input` and `output` names."""
        return [node for node in self._graph.node if node.op_type == operator]

    def weights(self, name: str) -> np.ndarray:
        """Return the float32 weights of this name, read-only."""
        (tensor,) = (tensor for tensor in self._graph.initializer if tensor.name == name)
        return np.frombuffer(tensor.raw_data or tensor.float_data, "<f4").reshape(tuple(tensor.dims))

    def fingerprint(self) -> str:
        """Return a hash of all weight matrices and filters, whatever their names and order."""
        tensors = (tensor for tensor in self._graph.initializer if len(tensor.dims) > 1)
        checksums = sorted(zlib.crc32(tensor.raw_data or tensor.float_data) for tensor in tensors)
        return hashlib.sha256(repr(checksums).encode()).hexdigest()[:16]

    def cut(self, outputs: list[str]) -> None:
        """Make these tensors the outputs, and remove the nodes and weights that they do not depend on."""
        graph, needed = self._graph, set(outputs)
        for index in reversed(range(len(graph.node))):
            if needed.isdisjoint(graph.node[index].output):
                del graph.node[index]
            else:
                needed.update(graph.node[index].input)
        for entries in graph.initializer, graph.value_info:
            for index in reversed(range(len(entries))):
                if entries[index].name not in needed:
                    del entries[index]
        del graph.output[:]
        for name in outputs:
            graph.output.add(name=name)

    def session(self) -> Any:
        """Return an ONNX Runtime session that works in its caller's thread. Several may call it at once."""
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every size of image.
        options.log_severity_level = 4  # Errors are raised, and need not be printed too.
        return onnxruntime.InferenceSession(
            self._model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )


@cache
def _model_class() -> Any:
    """Build the protobuf message class of an ONNX model from `SCHEMA`."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="onnx.proto")
    for message, fields in SCHEMA.items():
        declared = file.message_type.add(name=message)
        for name, number, kind in fields:
            label, kind = ("LABEL_REPEATED", kind[0]) if isinstance(kind, list) else ("LABEL_OPTIONAL", kind)
            typed = {"type_name": kind} if kind in SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            declared.field.add(name=name, number=number, label=label, **typed)
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Model"]
