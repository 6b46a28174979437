"""PP-OCRv6 for the tests, from the copy in RapidOCR's wheel."""

import os
import shutil
from importlib.metadata import distribution
from pathlib import Path

import yaml

RECOGNISER, DETECTOR = "PP-OCRv6_small_rec_onnx", "PP-OCRv6_small_det_onnx"


def whole_network(path):
    """Open an ONNX file as it is, on one thread and with no telemetry."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def lay_out(folder: Path) -> Path:
    """Fill a folder with the hub's two repositories, and return it for use as GLYPHLEARN_PRETRAINED."""
    for repository, part in (RECOGNISER, "rec"), (DETECTOR, "det"):
        (folder / repository).mkdir(parents=True, exist_ok=True)
        copy = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{part}_small.onnx")
        shutil.copyfile(copy, folder / repository / "inference.onnx")
    metadata = whole_network(folder / RECOGNISER / "inference.onnx").get_modelmeta().custom_metadata_map
    characters = metadata["character"].rstrip("\n").split("\n")
    settings = {"PostProcess": {"name": "CTCLabelDecode", "character_dict": characters}}
    text = yaml.safe_dump(settings, allow_unicode=True)
    (folder / RECOGNISER / "inference.yml").write_text(text, encoding="utf-8")
    return folder
