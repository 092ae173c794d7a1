"""Tensors and attributes have the values that the `onnx` package finds in them."""

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from envelope_cli.formula.onnx.messages import array_of, value_of
from envelope_cli.formula.program.formats import FORMATS


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"real"}))
@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 50), (2, 0, 2)])
def test_a_tensor_reads_the_same_from_raw_bytes_and_from_its_field(format, shape):
    bits = np.random.default_rng(0).integers(0, 2 if format == "bool" else 256, 1200, np.uint8)
    numbers = np.nan_to_num(bits.view(format))[: int(np.prod(shape))].reshape(shape)
    raw = numpy_helper.from_array(numbers)
    listed = helper.make_tensor("t", raw.data_type, shape, numbers.ravel())
    assert raw.HasField("raw_data") and not listed.HasField("raw_data")
    for tensor in (raw, listed):
        np.testing.assert_array_equal(array_of(tensor, format), numbers, strict=True)


@pytest.mark.parametrize(
    "fields",
    [
        {"dims": [3], "float_data": [1, 2]},
        {"dims": [-1], "float_data": [1, 2]},
        {"dims": [2], "double_data": [1, 2]},
        {"dims": [2], "raw_data": bytes(7)},
        {"dims": [2], "raw_data": bytes(12)},
        {"dims": [2], "raw_data": b"", "float_data": [1, 2]},
        {"dims": [2], "float_data": [1, 2], "segment": {"begin": 0, "end": 2}},
    ],
)
def test_numbers_that_do_not_fill_the_shape_are_refused(fields):
    with pytest.raises(ValueError):
        array_of(TensorProto(data_type=TensorProto.FLOAT, **fields), "float32")


def test_each_type_of_attribute_has_its_value():
    tensor = numpy_helper.from_array(np.ones(1))
    messages = [tensor, helper.make_graph([], "g", [], []), helper.make_sparse_tensor(tensor, tensor, [1])]
    values = [0.5, 3, "text", *messages, helper.make_tensor_type_proto(TensorProto.FLOAT, [1])]
    attributes = [helper.make_attribute("a", each) for value in values for each in (value, [value, value])]
    assert {each.type for each in attributes} == set(AttributeProto.AttributeType.values()) - {AttributeProto.UNDEFINED}
    assert [value_of(each) for each in attributes] == [helper.get_attribute_value(each) for each in attributes]


@pytest.mark.parametrize("fields", [{"i": 1}, {"type": "INT", "ref_attr_name": "other"}])
def test_an_attribute_without_a_value_of_its_own_is_refused(fields):
    with pytest.raises(ValueError, match="transB"):
        value_of(AttributeProto(name="transB", **fields))
