"""The twins of ../../catniff/models, with the same parameter names, by their workloads' `kind`."""

from . import bert, cnn, decoding, gpt, graph_net, llama, lstm_cell, mlp, mobilenet
from . import neural_field, pinn, recommender, recurrent, resnet, unet, xor

TASKS = {
    "bert": bert.task,
    "cnn": cnn.task,
    "decoding": decoding.task,
    "gpt": gpt.task,
    "graphNet": graph_net.task,
    "llama": llama.task,
    "lstmCell": lstm_cell.task,
    "mlp": mlp.task,
    "mobilenet": mobilenet.task,
    "neuralField": neural_field.task,
    "pinn": pinn.task,
    "recommender": recommender.task,
    "recurrent": recurrent.task,
    "resnet": resnet.task,
    "unet": unet.task,
    "xor": xor.task,
}
