/* Loading a device plugin, and moving tensors between devices. JS knows a device by the number of
 * its pool; the CPU's is 0. */
#include "abi.h"
#include "binding/call.h"
#include "ops/ops.h"

enum { LONGEST_PATH = 4096 };

cn_any_function *cn_open_library(cn_instance *instance, napi_value path, const char *entry,
                                 cn_symbol_scope scope) {
  char text[LONGEST_PATH] = "";
  napi_get_value_string_utf8(instance->env, path, text, sizeof text, NULL);
  void *library = cn_load_library(text, scope);
  if (!library) return cn_fail(&instance->cx, CN_ERR_DEVICE, "%s", cn_load_failure());
  cn_any_function *function;
  if (cn_find_function(library, entry, &function)) return function;
  return cn_fail(&instance->cx, CN_ERR_DEVICE, "it is not a catniff-native plugin");
}

static napi_value load_plugin(cn_call *call) {
  if (call->instance->plugin) return NULL;
  cn_plugin_entry *entry = (cn_plugin_entry *)cn_open_library(call->instance, call->args[0],
                                                              CN_PLUGIN_ENTRY, CN_SYMBOLS_PRIVATE);
  if (!entry) return NULL;
  const cn_plugin *plugin = entry();
  if (plugin->abi != CN_DEVICE_ABI) {
    return cn_fail(call->cx, CN_ERR_DEVICE,
                   "it was built for interface %x, and this version has %x", plugin->abi,
                   CN_DEVICE_ABI);
  }
  call->instance->plugin = plugin;
  call->instance->job.links = plugin->links;
  return NULL;
}

static const cn_plugin *plugin_of(cn_call *call) {
  return call->instance->plugin ? call->instance->plugin
                                : cn_fail(call->cx, CN_ERR_DEVICE, "no plugin is loaded.");
}

static napi_value plugin_is_emulated(cn_call *call) {
  const cn_plugin *plugin = plugin_of(call);
  return cn_js_number(call, plugin && plugin->emulated);
}

static napi_value plugin_device_count(cn_call *call) {
  const cn_plugin *plugin = plugin_of(call);
  return cn_js_number(call, plugin ? plugin->device_count(&call->cx->error) : 0);
}

/* (index): the number of the plugin's device, which is opened on first use. */
static napi_value open_plugin_device(cn_call *call) {
  const cn_plugin *plugin = plugin_of(call);
  int64_t index = CN_INTEGER_ARG(0, "the device index");
  if (index < 0 || index >= CN_MAX_DEVICES - 1) {
    cn_report(call->cx, CN_ERR_DEVICE, "device index %" PRId64 " is not from 0 to %d.", index,
              CN_MAX_DEVICES - 2);
  }
  if (cn_failed(call->cx)) return NULL;
  const cn_device **device = &call->instance->plugin_devices[index];
  if (!*device) *device = plugin->open((int)index, &call->cx->error);
  cn_pool *pool = *device ? cn_pool_of(call->cx, *device) : NULL;
  if (!pool) return NULL;
  pool->launcher = plugin->launcher;
  return cn_js_number(call, cn_pool_number(call->cx, pool));
}

static napi_value device_name(cn_call *call) {
  return cn_js_string(call, cn_pool_arg(call, 0)->device->name);
}

static napi_value device_model(cn_call *call) {
  const cn_pool *pool = cn_pool_arg(call, 0);
  return cn_js_string(call,
                      pool == call->cx->cpu ? "CPU" : call->instance->plugin->model(pool->device));
}

static napi_value synchronize(cn_call *call) {
  const cn_device *device = cn_pool_arg(call, 0)->device;
  if (cn_empty_tape(call->cx)) device->synchronize(device, &call->cx->error);
  return NULL;
}

/* (allowed): for the devices that are open now. */
static napi_value allow_tf32(cn_call *call) {
  if (!cn_empty_tape(call->cx)) return NULL;
  for (int i = 1; i < call->cx->pool_count; i++)
    call->instance->plugin->allow_tf32(call->cx->pools[i]->device, CN_FLAG_ARG(0, "allowTf32"));
  return NULL;
}

static napi_value empty_plugin_pools(cn_call *call) {
  if (call->cx->pool_count > 1) cn_collect_for_allocation(call->cx, CN_FULL_SEARCH);
  for (int i = 1; i < call->cx->pool_count; i++) cn_pool_empty(call->cx->pools[i]);
  return NULL;
}

/* Always a new tensor, which is a view if it is on that device already. */
static cn_tensor *transfer(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0);
  cn_tensor *moved = cn_transfer(call->cx, x, cn_pool_arg(call, 1));
  return moved && moved == x ? cn_identity(call->cx, x) : moved;
}

static napi_value transfer_in_place(cn_call *call) {
  cn_tensor *x = CN_TENSOR_ARG(0);
  cn_tensor *moved = cn_transfer(call->cx, cn_detach(call->cx, x), cn_pool_arg(call, 1));
  if (moved) cn_rebind(call->cx, x, moved);
  return NULL;
}

/* A copy on the CPU of the whole storage that a tensor views. */
static cn_tensor *download_storage(cn_call *call) {
  const cn_tensor *x = CN_TENSOR_ARG(0);
  if (!x || !cn_require_elements(call->cx, x)) return NULL;
  int64_t length = cn_storage_length(x);
  return cn_transfer(call->cx, cn_alias(call->cx, x, 1, &length, NULL, 0), call->cx->cpu);
}

const cn_export cn_device_exports[] = {
    {"loadPlugin", .function = load_plugin},
    {"pluginIsEmulated", .function = plugin_is_emulated},
    {"pluginDeviceCount", .function = plugin_device_count},
    {"openPluginDevice", .function = open_plugin_device},
    {"deviceName", .function = device_name},
    {"deviceModel", .function = device_model},
    {"synchronize", .function = synchronize},
    {"allowTf32", .function = allow_tf32},
    {"emptyPluginPools", .function = empty_plugin_pools},
    {"transfer", transfer, .profiled_as = "to"},
    {"transferInPlace", .function = transfer_in_place, .profiled_as = "to"},
    {"downloadStorage", download_storage, .profiled_as = "value"},
    {NULL},
};
