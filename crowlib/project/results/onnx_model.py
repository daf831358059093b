"""Write all that a project has learned as one file that ONNX Runtime can run."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from crowlib import __version__
from crowlib.core.atomic import require_writable
from crowlib.core.errors import CrowError
from crowlib.core.extras import require_extra
from crowlib.core.own_files import OwnFiles
from crowlib.core.privacy import readers_by_mode, visible_to
from crowlib.core.wording import printable
from crowlib.data.images import UnreadableImage, measure
from crowlib.project.export.options import Options
from crowlib.project.export.renames import read_renames
from crowlib.project.inputs.backbone import saved_spec
from crowlib.project.learned_model import present_model
from crowlib.project.results import onnx_graph
from crowlib.project.session import Session
from crowlib.project.store.folder import DATABASE
from crowlib.project.store.locations import locate
from crowlib.project.store.spellings import Spellings, loose_label
from crowlib.project.store.state import State

PIXELS, FEATURES, OUTPUT = "crow/pixels", "features", "probabilities"


@dataclass(frozen=True)
class ExportedModel:
    """The names of an ONNX model's ``classes`` and of its ``input``, and its size."""

    classes: list[str]
    input: str
    n_bytes: int


def export_model(
    session: Session, out: Path, options: Options, weights: Path | None
) -> ExportedModel:
    """Write the model that ``crow predict`` would use."""
    if out.is_dir() or out.suffix.lower() != ".onnx":
        raise CrowError(f"a model needs a file name that ends in .onnx, not {out}")
    session.refresh(strict=True)
    state = session.with_features(required=False)
    _refuse_deep(state, session.folder)
    spellings = Spellings(state.numbers, loose_label)
    renamed = read_renames(options.names, spellings, {}) if options.names else {}
    (own := OwnFiles(out)).require_replaceable([out])
    require_writable(out.parent, "Choose another OUT.")
    model, learned = present_model(state)
    names = [printable(renamed.get(name, name)) for name in model.classes]
    classes = [
        *dict.fromkeys(names[code] for code in np.unique(model.classifier.owners))
    ]
    place = {name: number for number, name in enumerate(classes)}
    codes = np.array([place.get(name, 0) for name in names])
    answers = state.features[:0], codes[:0]
    if learned:
        rows = learned.answered
        answers = learned.features[rows], codes[learned.codes[rows]]
    graph, opsets = onnx_graph.Graph(), [helper.make_opsetid("", onnx_graph.OPSET)]
    if state.backbone:
        require_extra("images", "exporting a backbone")
        from crowlib.features.backbones.tracing import traced

        spec = saved_spec(state.backbone, weights)
        backbone, steps = traced(spec, (PIXELS, FEATURES), onnx_graph.OPSET)
        given = helper.make_tensor_value_info(
            "image", TensorProto.UINT8, ["height", "width", 3]
        )
        onnx_graph.add_preprocessing(graph, given.name, PIXELS, steps)
        graph.nodes += backbone.graph.node
        graph.constants += backbone.graph.initializer
    else:
        shape = ["n", state.features.shape[1]]
        given = helper.make_tensor_value_info(FEATURES, TensorProto.FLOAT, shape)
    classifier = replace(model.classifier, owners=codes[model.classifier.owners])
    onnx_graph.add_classifier(graph, FEATURES, OUTPUT, classifier, answers)
    shape = [1 if state.backbone else "n", len(classes)]
    result = helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, shape)
    whole: onnx.ModelProto = helper.make_model(
        helper.make_graph(graph.nodes, "crow", [given], [result], graph.constants),
        ir_version=onnx_graph.IR_VERSION,
        opset_imports=opsets,
        producer_name="crow",
        producer_version=__version__,
    )
    notes = {"backbone": state.backbone.name} if state.backbone else {}
    helper.set_model_props(whole, {"classes": json.dumps(classes), **notes})
    with visible_to(readers_by_mode(session.folder / DATABASE)):
        own.write({out: (data := whole.SerializeToString())})
    return ExportedModel(classes, given.name, len(data))


def _refuse_deep(state: State, project: Path) -> None:
    """A project from before shared scales has no record of its deep images."""

    def is_deep(file: Path) -> bool:
        with suppress(UnreadableImage):
            return measure(file) is not None
        return False

    unknown = state.backbone and state.scales is None
    if state.scales or (unknown and any(map(is_deep, locate(state, project)))):
        raise CrowError(
            "this project has deep images (16-bit, signed or float), which crow scales to "
            "8 bits. An ONNX model takes plain RGB and would label them otherwise, so "
            "use crow predict."
        )
