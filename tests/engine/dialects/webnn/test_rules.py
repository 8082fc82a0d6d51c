import pytest

from opscope_engine import run
from opscope_engine.ir.edits import SetAttribute
from tests.building import declared, rules, single


def f(*shape):
    return declared("float32", shape)


def typed(dtype, *shape):
    return declared(dtype, shape)


def case(op, inputs, options, results=1):
    return single("webnn", "2025", op, inputs, [declared()] * results, **options)


IMAGE, GRU = f(1, 4, 5, 5), [f(3, 2, 5), f(1, 12, 5), f(1, 12, 4)]
BROKEN = [
    ("InvalidDimension", "abs", [f(2, 0)], {}),
    ("InvalidDimension", "abs", [f(2**16, 2**16)], {}),
    ("WrongInputType", "abs", [typed("uint8", 2)], {}),
    ("WrongInputType", "add", [f(2), typed("float16", 2)], {}),
    ("WrongInputType", "logicalAnd", [f(2), f(2)], {}),
    ("BroadcastShapesMismatch", "add", [f(2, 3), f(2)], {}),
    ("BroadcastShapesMismatch", "where", [typed("uint8", 4), f(3), f(1)], {}),
    ("MaxSmallerMin", "clamp", [f(2)], {"minValue": 2, "maxValue": 1}),
    ("WrongAttribute", "softmax", [f(2, 3, 4)], {}),
    ("WrongAttribute", "argMax", [f(2, 3)], {}),
    ("WrongAttribute", "argMax", [f(2, 3)], {"axis": 0, "outputDataType": "uint8"}),
    ("WrongAttribute", "cast", [f(2)], {"type": "float64"}),
    ("AxisOutOfRange", "softmax", [f(2, 3)], {"axis": -1}),
    ("AxisOutOfRange", "cumulativeSum", [f()], {"axis": 0}),
    ("AxisRepeated", "reduceSum", [f(2, 3)], {"axes": [1, 1]}),
    ("AxisRepeated", "transpose", [f(2, 3)], {"permutation": [0, 0]}),
    ("LengthMismatch", "transpose", [f(2, 3)], {"permutation": [0]}),
    ("ElementCountMismatch", "reshape", [f(2, 3)], {"newShape": [5]}),
    ("BroadcastShapesMismatch", "expand", [f(2, 3)], {"newShape": [3]}),
    ("ValueOutOfRange", "tile", [f(2)], {"repetitions": [0]}),
    ("InvalidDimension", "tile", [f(2**20)], {"repetitions": [2**20]}),
    ("SliceOutOfBounds", "slice", [f(4)], {"starts": [2], "sizes": [3]}),
    ("PaddingTooWide", "pad", [f(3)], {"beginningPadding": [3], "endingPadding": [0], "mode": "reflection"}),
    ("OperandShapeMismatch", "concat", [f(2, 3), f(3, 3)], {"axis": 1}),
    ("WrongInputList", "concat", [], {"axis": 0}),
    ("SplitMismatch", "split", [f(5)], {"splits": 2}),
    ("SplitMismatch", "split", [f(5)], {"splits": [2, 2]}),
    ("WrongInputType", "gather", [f(5), f(2)], {}),
    ("OperandShapeMismatch", "gatherElements", [f(2, 3), typed("int32", 2, 2)], {}),
    ("TooManyCoordinates", "gatherND", [f(2, 3), typed("int32", 3)], {}),
    ("OperandShapeMismatch", "scatterND", [f(2, 3), typed("int32", 4, 1), f(4)], {}),
    ("WrongRank", "matmul", [f(3), f(3, 2)], {}),
    ("OperandShapeMismatch", "matmul", [f(2, 2, 3), f(4, 2)], {}),
    ("BroadcastShapesMismatch", "matmul", [f(2, 2, 3), f(3, 3, 2)], {}),
    ("OperandShapeMismatch", "gemm", [f(2, 3), f(3, 4)], {"aTranspose": True}),
    ("BroadcastShapesMismatch", "gemm", [f(2, 3), f(3, 4)], {"c": f(2)}),
    ("GroupsMismatch", "conv2d", [IMAGE, f(2, 3, 1, 1)], {}),
    ("KernelLargerInput", "conv2d", [IMAGE, f(2, 4, 3, 3)], {"dilations": [3, 1]}),
    ("StrideSmallerOne", "conv2d", [IMAGE, f(2, 4, 3, 3)], {"strides": [0, 1]}),
    ("OutputSizesMismatch", "convTranspose2d", [IMAGE, f(4, 1, 3, 3)], {"outputPadding": [1, 0]}),
    ("OutputSizesMismatch", "convTranspose2d", [IMAGE, f(4, 1, 3, 3)], {"outputSizes": [7, 8]}),
    ("OperandShapeMismatch", "convTranspose2d", [IMAGE, f(4, 1, 3, 3)], {"groups": 2, "bias": f(1)}),
    ("KernelSmallerOne", "maxPool2d", [IMAGE], {"windowDimensions": [0, 1]}),
    ("KernelLargerInput", "maxPool2d", [IMAGE], {"windowDimensions": [6, 1]}),
    (
        "OutputSizesMismatch",
        "l2Pool2d",
        [IMAGE],
        {"windowDimensions": [2, 2], "strides": [2, 2], "outputSizes": [2, 3]},
    ),
    ("InvalidDimension", "resample2d", [IMAGE], {"scales": [0.1, 1]}),
    ("OperandShapeMismatch", "batchNormalization", [IMAGE, f(4), f(5)], {}),
    ("OperandShapeMismatch", "instanceNormalization", [IMAGE], {"layout": "nhwc", "scale": f(4)}),
    ("OperandShapeMismatch", "layerNormalization", [f(2, 3, 4)], {"axes": [2, 1], "bias": f(3, 4)}),
    ("BlockSizeMismatch", "quantizeLinear", [f(6), f(4), typed("int8", 4)], {}),
    ("WrongInputType", "dequantizeLinear", [typed("int8", 6), f(1), typed("uint8", 1)], {}),
    ("OperandShapeMismatch", "gru", GRU, {"steps": 2, "hiddenSize": 4}),
    ("OperandShapeMismatch", "gru", GRU, {"steps": 3, "hiddenSize": 4, "direction": "both"}),
    ("OperandShapeMismatch", "lstm", GRU, {"steps": 3, "hiddenSize": 4}),
    ("WrongAttribute", "gru", GRU, {"steps": 3, "hiddenSize": 4, "activations": ["relu", "gelu"]}),
]


@pytest.mark.parametrize(("rule", "op", "inputs", "options"), BROKEN)
def test_one_fault_gives_one_finding(rule, op, inputs, options):
    assert rules(case(op, inputs, options)) == [rule]


def test_a_mend_of_the_options_makes_the_graph_valid():
    mended = []
    for _, op, inputs, options in BROKEN:
        edits = run(case(op, inputs, options)).findings[0].fix
        if edits and all(isinstance(edit, SetAttribute) for edit in edits):
            mended.append(rules(case(op, inputs, options | {edit.name: edit.value for edit in edits})))
    assert len(mended) >= 8
    assert not any(mended)


def test_a_graph_cannot_name_a_result_that_is_not_made():
    options = {"steps": 3, "hiddenSize": 4}
    assert rules(case("gru", GRU, options, results=2)) == ["WrongOutputList"]
    assert rules(case("gru", GRU, options | {"returnSequence": True}, results=2)) == []


def test_a_finding_spells_an_option_as_the_file_does():
    (finding,) = run(case("reduceSum", [f(2, 3)], {"axes": "all"})).findings
    assert finding.attributes == ("axes",)


def test_an_unknown_option_is_ignored_with_a_note():
    report = run(case("reduceSum", [f(2, 3)], {"keepDims": True, "label": "total"}))
    assert report.outputs["out0"].shape == ()
    assert [note for note in report.notes if "no option keepDims." in note]


@pytest.mark.parametrize(
    ("op", "inputs", "options"),
    [
        ("triangular", [f(2, 2**29)], {}),
        ("pad", [f(2**30)], {"beginningPadding": [1], "endingPadding": [1], "mode": "edge"}),
        ("resample2d", [IMAGE], {"sizes": [2**28, 1]}),
        ("argMax", [f(2**30)], {"axis": 0}),
    ],
)
def test_a_valid_graph_too_large_to_run_names_the_limit(op, inputs, options):
    assert "OPSCOPE_MAX_TENSOR_ELEMENTS" in run(case(op, inputs, options)).message
