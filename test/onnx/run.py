"""Checks and runs ONNX files. Reads a JSON list of { path, feeds }, and writes what each gave."""

import base64
import json
import sys

import numpy
import onnx
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.log_severity_level = 4


def unpack(packed, info):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
    return numpy.frombuffer(base64.b64decode(packed["data"])).astype(dtype).reshape(packed["shape"])


def pack(array):
    data = base64.b64encode(array.astype(numpy.float64).tobytes()).decode()
    return {"dtype": array.dtype.name, "shape": array.shape, "data": data}


def run(path, feeds):
    onnx.checker.check_model(path, full_check=True)
    inputs = onnx.load(path, load_external_data=False).graph.input
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    named = [{it.name: unpack(packed, it) for it, packed in zip(inputs, feed)} for feed in feeds]
    return [[pack(output) for output in session.run(None, feed)] for feed in named]


def attempt(case):
    try:
        return {"outputs": run(**case)}
    except Exception as error:  # The test that made the case reports it.
        return {"error": str(error)}


json.dump([attempt(case) for case in json.load(sys.stdin)], sys.stdout)
