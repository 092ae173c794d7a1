"""Files that a learning library saves for itself. None is loaded: a pickle can run code, and so can a checkpoint."""

import re
from pathlib import PurePath
from typing import NamedTuple

from envelope_cli.errors import InputError
from envelope_cli.formula.source import SourceFile
from envelope_cli.guards import refuse

IS_A_FORMULA = "text that reads only as a formula is one, whatever its file's name"


class SavedModel(NamedTuple):
    kind: str
    suffixes: tuple[str, ...]
    start: bytes  # a pattern for the file's first bytes
    conversion: str  # Python that writes model.onnx, where k is the number of inputs


_BOOSTER = (
    'onnx.save(onnxmltools.convert_{}(model, initial_types=[("X", onnxmltools.convert.common.data_types'
    '.FloatTensorType([None, k]))]), "model.onnx")'
)
SAVED_MODELS = (
    SavedModel(
        "a PyTorch checkpoint",
        (".pt", ".pth", ".ckpt", ".pt2"),
        rb"PK\x03\x04.{26}[^\0]{0,200}/data\.pkl|\x80\x02\x8a\x0al\xfc\x9c",
        'torch.onnx.export(model.eval(), (torch.zeros(1, k),), "model.onnx", external_data=False)',
    ),
    SavedModel(
        "a Keras model or another HDF5 file",
        (".keras", ".h5", ".hdf5"),
        rb"\x89HDF\r\n|PK\x03\x04.{26}metadata\.json",
        'model.export("model.onnx", format="onnx")',
    ),
    SavedModel(
        "an XGBoost model",
        (".ubj", ".xgb", ".bst"),
        rb'(\xef\xbb\xbf)?\s*\{\s*"learner"\s*:|\{L\0{7}.(learner|Config)|binf\0',
        _BOOSTER.format("xgboost"),
    ),
    SavedModel("a LightGBM model", (".lgb",), rb"(\xef\xbb\xbf)?tree\r?\nversion=v", _BOOSTER.format("lightgbm")),
    SavedModel("a CatBoost model", (".cbm",), rb"CBM1.{0,4}\0", 'model.save_model("model.onnx", format="onnx")'),
    SavedModel(
        "a pickle, joblib or skops file",
        (".pkl", ".pickle", ".joblib", ".skops"),
        rb"\x80[\x02-\x05]",
        'onnx.save(skl2onnx.to_onnx(model, numpy.zeros((1, k), "float32")), "model.onnx")',
    ),
)


def refuse_saved_model(source: SourceFile) -> None:
    """The content names the kind where it can, and else the suffix does."""
    suffix = PurePath(source.name).suffix.lower()
    found = [each for each in SAVED_MODELS if re.match(each.start, source.content[:512], re.DOTALL)]
    if found := found or [each for each in SAVED_MODELS if suffix in each.suffixes]:
        message = f"this is {found[0].kind}, which envcert never loads; convert it in Python: {found[0].conversion}"
        message += " (k is the number of inputs)" * bool(re.search(r"\bk\b", message))
        refuse(InputError(message, source.name, 1), reading=IS_A_FORMULA)
