/* Commands that only move bytes: to and from the script's memory, and between ranks. */
#include "cpu/kernel.h"
#include "device/transport.h"

void cn_cpu_upload(const cn_command *command, cn_workspace *workspace) {
  if (command->out->numel > 0)
    memcpy(command->out->data, command->in->data, cn_view_bytes(command->out));
}

void cn_cpu_download(const cn_command *command, cn_workspace *workspace) {
  cn_cpu_upload(command, workspace);
}

void cn_cpu_collective(const cn_command *command, cn_workspace *workspace) {
  const cn_transport *transport = command->attrs.collective.transport;
  const cn_view *in = command->in, *out = command->out;
  cn_error *error = workspace->error;
  switch (command->kind) {
    case CN_BROADCAST:
      transport->broadcast(out->data, cn_view_bytes(out), command->attrs.collective.root, error);
      break;
    case CN_ALL_GATHER: transport->all_gather(in->data, out->data, cn_view_bytes(in), error); break;
    case CN_ALL_TO_ALL:
      transport->all_to_all(in->data, out->data, cn_view_bytes(out) / (size_t)out->shape[0], error);
      break;
    default:
      cn_error_set(error, CN_ERR_DEVICE, "the CPU has no %s.", cn_info_of(command->kind)->name);
  }
}
