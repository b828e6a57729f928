"""The twins of ../../catniff/models, with the same parameter names, by their workloads' `kind`."""

from . import bert, bottleneck_resnet, cnn, decoding, gpt, gpt2, graph_net, llama, lstm_cell
from . import mlp, mobilenet, neural_field, pinn, recommender, recurrent, resnet, unet, xor

TASKS = {
    "bert": bert.task,
    "bottleneckResnet": bottleneck_resnet.task,
    "cnn": cnn.task,
    "decoding": decoding.task,
    "gpt": gpt.task,
    "gpt2": gpt2.task,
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
